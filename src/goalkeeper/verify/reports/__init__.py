"""Per-test results from the owner's check command, with no configuration."""
