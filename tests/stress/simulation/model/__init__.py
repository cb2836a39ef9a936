"""The right answer, worked out from what was asked and what the log says. It imports nothing of Goalkeeper's."""
