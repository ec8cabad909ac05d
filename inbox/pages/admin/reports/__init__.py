"""The audit trail and insights."""
