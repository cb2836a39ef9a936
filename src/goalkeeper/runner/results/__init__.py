"""Reading what an agent hands in beside its files."""
