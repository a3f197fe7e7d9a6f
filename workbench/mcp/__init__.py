"""The user's MCP servers."""
