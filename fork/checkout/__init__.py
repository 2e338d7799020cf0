"""Moves the user's branch and files: guards, the switch and its recovery, and undo."""
