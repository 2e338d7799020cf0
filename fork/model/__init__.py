"""Formats and rules as pure code: nothing here reads a file or runs a process."""
