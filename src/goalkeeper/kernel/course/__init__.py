"""A capability's course: what it proposes, and its steps outside."""
