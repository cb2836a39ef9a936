"""What happens to a goal's files between turns: landing in place, history and rollback."""
