"""Goalkeeper keeps a goal outside the agent and lets only evidence close it."""
