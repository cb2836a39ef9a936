"""Telling the owner in a chat what their goals need, and taking their answers from there."""
