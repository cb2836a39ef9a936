"""How far the work has moved from the goal."""
