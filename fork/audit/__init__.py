"""Holds the keys that the fork sets against upstream's source."""
