"""Ways to spoil a piece of work, to see whether its checks notice. Pure and deterministic."""
