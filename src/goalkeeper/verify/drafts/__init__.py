"""Drafted verifier: trying a drafter's tests, and judging work against them."""
