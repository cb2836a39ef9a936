"""The wall, and running and ending a whole process tree."""
