"""Bringing goals over from other tools."""
