"""Carries calls to a service, remote or embedded, from blocking or async code.

httpx is imported where it is used, so that an embedded engine starts while it loads.
"""
