"""Judging exit criteria against an upstream tag."""
