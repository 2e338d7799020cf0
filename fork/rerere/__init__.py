"""Conflicts, how people resolved them, and the worktree in which they do."""
