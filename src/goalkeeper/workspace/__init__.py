"""Checkpoints, rollback and snapshots, on git."""
