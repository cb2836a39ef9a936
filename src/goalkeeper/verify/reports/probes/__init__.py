"""Code that runs inside the check, and writes down what its test runners do.

This folder is copied beside the check as the package `goalkeeper_probes`. It runs in the project's own
interpreters, so it needs only the standard library of Python 3.8 or Node 14, and its imports are relative.
"""
