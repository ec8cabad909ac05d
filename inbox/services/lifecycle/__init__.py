"""A stored request, from its first step to its outcome."""
