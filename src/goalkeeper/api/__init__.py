"""The application's one typed API. Every door goes through it, and it is also the Python library."""
