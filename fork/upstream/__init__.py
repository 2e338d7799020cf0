"""Upstream: its releases and their order, its files as the fork holds them, and its word."""
