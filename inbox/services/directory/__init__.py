"""Keeps people and teams in step with an identity provider."""
