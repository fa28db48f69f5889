"""All that is known of older releases. It runs only when their data is opened."""
