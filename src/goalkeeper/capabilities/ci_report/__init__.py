"""A recurring report on failed CI runs. Goalkeeper collects and writes; the agent only groups and explains."""
