"""What an agent proposes, and what is put on record beside the verdicts."""
