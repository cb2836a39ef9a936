"""Projections of the store for people and programs."""
