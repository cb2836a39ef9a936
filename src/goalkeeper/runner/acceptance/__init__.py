"""Drafted tests, the one question about them, and putting the owner's answers in force."""
