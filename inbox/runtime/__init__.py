"""Threads, change events and parked waits: what services run on."""
