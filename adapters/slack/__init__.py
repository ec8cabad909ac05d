"""Slack: a link through an incoming webhook, or an app that also takes replies."""
