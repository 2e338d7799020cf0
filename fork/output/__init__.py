"""One renderer a format, each for the same reports."""
