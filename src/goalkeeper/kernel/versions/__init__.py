"""New versions of a goal, by its owner or as an agent proposes them."""
