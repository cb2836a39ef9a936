"""What the runner keeps of a host's session that its user has attached to a goal."""
