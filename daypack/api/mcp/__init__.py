"""The MCP server, on standard streams or at /mcp."""
