"""What can be asked of a goal. Each command holds the rule that accepts or refuses it."""
