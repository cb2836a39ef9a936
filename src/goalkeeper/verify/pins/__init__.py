"""Pins: the files that decide a check, held as they were when the owner declared it. Pure logic over trees."""
