"""The only door to git: bytes in, records out."""
