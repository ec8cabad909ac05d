"""Checks JSON and JSON Schemas, within limits."""
