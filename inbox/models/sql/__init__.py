"""Faster ways to reach the database than the ORM has."""
