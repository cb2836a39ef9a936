"""What a goal may spend, and what it has spent."""
