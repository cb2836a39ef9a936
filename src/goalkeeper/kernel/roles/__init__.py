"""Reviewers and judges."""
