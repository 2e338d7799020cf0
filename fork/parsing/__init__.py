"""Reads the files that people type: text, YAML and diffs, each with its line numbers."""
