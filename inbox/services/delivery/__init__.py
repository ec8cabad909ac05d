"""Sends what is in the outbox, and takes the replies that come back."""
