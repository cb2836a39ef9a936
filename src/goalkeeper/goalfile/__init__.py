"""Reading what the owner writes: goal files, durations and amounts."""
