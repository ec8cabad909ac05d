"""Carries calls to a service, remote or embedded, from blocking or async code."""
