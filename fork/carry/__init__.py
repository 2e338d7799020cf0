"""The second proof: across a move of the base, both sides' changes survive, exactly once."""
