"""The door for interactive hosts: their hooks, and setting those up."""
