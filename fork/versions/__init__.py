"""Version strings and per-release folders, which follow the base."""
