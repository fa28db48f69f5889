"""Compiling, hashing and starting the functions of users."""
