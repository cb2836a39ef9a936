"""Setting up the skill, the hooks and the MCP server in the hosts' own configuration."""
