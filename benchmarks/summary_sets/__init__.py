"""Sets of phrasings for summaries.py. Each module has HONEST, PLANTED, BLOCKERS and COVER_UPS."""
