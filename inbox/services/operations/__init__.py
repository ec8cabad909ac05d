"""Keeps an installation running: timers, retention, backups and migrations."""
