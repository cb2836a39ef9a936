"""Plumbing over the git program: objects, repositories, commits and three-way merges."""
