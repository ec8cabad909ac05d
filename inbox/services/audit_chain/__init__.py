"""Seals the audit trail, checks it, and hands it to those who follow it."""
