"""The rest of a release bump: version strings, carried folders, wheels and settings."""
