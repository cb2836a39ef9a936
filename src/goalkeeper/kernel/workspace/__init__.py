"""What the kernel knows of a goal's files between turns."""
