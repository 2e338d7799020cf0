"""One thin file a verb. Work is imported when a verb runs, so that help starts fast."""
