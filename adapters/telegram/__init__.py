"""Telegram: a bot that sends links, or one that also takes replies."""
