"""OAuth 2.1 for MCP hosts that send no key, on the authorization server in the MCP SDK."""
