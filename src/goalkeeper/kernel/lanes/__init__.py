"""Parallel lanes, and the merge queue."""
