"""Keeps one pull request, or one issue, open and current for a branch."""
