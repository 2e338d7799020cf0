"""Whether a change is in effect at a revision, by several witnesses."""
