"""Whether a release has a wheel for each of the fork's targets."""
