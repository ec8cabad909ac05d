"""Takes an agent's question in."""
