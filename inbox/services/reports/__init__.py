"""Reads what has happened: the audit trail, insights and metrics."""
