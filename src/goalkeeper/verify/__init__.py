"""Pinned checks and their test reports."""
