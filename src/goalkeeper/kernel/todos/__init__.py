"""The pieces of a goal, their order, and the actions among them."""
