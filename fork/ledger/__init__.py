"""Showing and editing the ledger in a checkout."""
