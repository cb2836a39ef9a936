"""Drafted acceptance: trying a drafter's tests, and judging work against them."""
