"""Several attempts at one todo, among which the checks choose."""
