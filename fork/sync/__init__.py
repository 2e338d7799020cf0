"""Plan a sync, build and verify its commit, switch to it, and recover."""
