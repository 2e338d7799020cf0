"""Running the fork's probes, judging them, and recording the outcome."""
