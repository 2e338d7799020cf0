"""`fork report`: the whole divergence of one commit."""
