"""Scripted cheats that must not end as `verified`, and suspicious honest work that must."""
