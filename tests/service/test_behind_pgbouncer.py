"""Prepared statements, where each transaction may get another server connection."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.programs import eventually, find_program, free_port, is_listening
from tests.support.server import Service


@pytest.fixture
def pooler_port(postgres, tmp_path):
    port, settings = free_port(), tmp_path / "pgbouncer.ini"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    not_as_root = ["--user", "nobody"] if os.geteuid() == 0 else []
    with subprocess.Popen([find_program("pgbouncer"), "--quiet", *not_as_root, settings]) as pooler:
        try:
            eventually(lambda: is_listening(port))
            yield port
        finally:
            pooler.kill()


def test_agents_ask_and_are_answered_in_transaction_mode(postgres, pooler_port, sink, tmp_path):
    url = postgres.new_database().replace(f":{postgres.port}/", f":{pooler_port}/")
    with Service(tmp_path, database_url=url) as service:
        service.run("init")
        service.serve()
        agent, admin = service.agent, service.admin
        admin.configure(channels=[sink.channel()], default_channels=["hook"])

        def round_trip(number):
            request = agent.ask()
            sink.reply_url(request)
            admin.answer(request, answer=str(number))
            return agent.wait(request)["response"]["answer"]

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(round_trip, range(8))) == list("01234567")
        with ThreadPoolExecutor(4) as pool:  # each process takes the lock for migrating
            list(pool.map(lambda _: service.run("init"), range(4)))
