"""A small real repository, its goal, and a scripted agent that misbehaves on the way to it."""
