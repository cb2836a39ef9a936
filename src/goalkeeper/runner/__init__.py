"""The phases of a turn, the loop, prompts and recovery."""
