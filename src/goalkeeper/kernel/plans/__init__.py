"""The owner's plan, and the planner that turns it into todos."""
