"""Messages between people and agents."""
