"""What a goal waits for: the owner's answers, and the outside world."""
