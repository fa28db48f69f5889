"""Rules and estimators made from the code of users."""
