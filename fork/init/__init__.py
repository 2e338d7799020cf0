"""Writing the fork's files from a divergence that already exists."""
