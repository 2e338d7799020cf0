"""Temporary pins: checking them, and retiring them when upstream has the fix."""
