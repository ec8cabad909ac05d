"""Rules: their conditions, their limits, and what they decide."""
