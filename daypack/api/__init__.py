"""The command line, HTTP, MCP and framework adapters. Translation only."""
