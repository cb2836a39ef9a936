"""The event log, its current-state rows and blobs, and the one write path."""
