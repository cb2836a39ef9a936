"""What starting or revising a goal takes: finding, pinning and first running its checks."""
