"""A live policy, its file and its leaderboard."""
