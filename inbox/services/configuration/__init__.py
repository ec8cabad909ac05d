"""Channels, routes and rules."""
