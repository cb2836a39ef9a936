"""Pruning a goal's records, and going on from a backup."""
