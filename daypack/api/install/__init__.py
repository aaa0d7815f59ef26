"""Adding the MCP server to the configuration of an editor or agent."""
