"""The patch series: reading, applying, rebasing and editing it."""
