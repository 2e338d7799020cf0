"""Edits one file for a pin: each edit is verified by reading the result, or is refused."""
