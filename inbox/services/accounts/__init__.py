"""People, agents and their keys."""
