"""Plans that people already have: Markdown, a spec's folder, and lists of tasks in JSON."""
