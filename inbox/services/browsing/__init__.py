"""Finds and sorts requests for a person's inbox."""
