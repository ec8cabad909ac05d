"""The gateway at /mcp/NAME. Sessions stay with the upstream, so any process can serve a call."""
