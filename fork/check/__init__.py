"""The proof that a commit of the fork equals the equation."""
