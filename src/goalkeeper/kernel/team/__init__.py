"""A goal that a team's workers run."""
