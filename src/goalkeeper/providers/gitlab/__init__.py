"""GitLab, which answers the requests that `providers/github` declares. python-gitlab is imported at the first one."""
