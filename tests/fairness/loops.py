"""Runs a coroutine on the kind of event loop that the server uses."""

from concurrent.futures import ThreadPoolExecutor

import uvloop


def run(scenario):
    with ThreadPoolExecutor(1) as own_thread:  # Playwright may have a loop running on this one
        return own_thread.submit(uvloop.run, scenario).result()
