"""Tests as syntax trees: which a file holds, and what an edit did to them. Pure functions on bytes."""
