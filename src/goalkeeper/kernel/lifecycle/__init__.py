"""A goal's start, its settings, its periods and its end."""
