"""What can happen to a goal. Each event says how it changes the state, and nothing else does."""
