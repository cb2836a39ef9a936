"""Side ideas and lessons."""
