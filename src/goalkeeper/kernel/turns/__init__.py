"""A turn, from its claim through the seven phases that settle it."""
