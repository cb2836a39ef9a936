"""Checks an agent's free-text summary against what is known, with no model."""
