"""The fingerprint of what runs a check: interpreters, test runners, and the hooks that they load."""
