"""The outside world: commands, files, HTTP, the calendar and notifications. Nothing here can write state."""
