"""Finding the command that runs the tests of a project, from its own files."""
