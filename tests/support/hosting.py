"""What a hosting company puts round PostgreSQL: a pooler, a standby, TLS and a network."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from tests.support.programs import (
    Postgres,
    eventually,
    find_program,
    free_port,
    is_listening,
    self_signed,
)


class PgBouncer:
    """In transaction mode, and with another server connection for each transaction if it can."""

    def __init__(self, postgres, *, size):
        self._program, self._size, self._postgres = find_program("pgbouncer"), size, postgres
        self.port = free_port()

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="askhuman-pgbouncer-"))
        self._folder.chmod(0o755)
        self._settings = self._folder / "pgbouncer.ini"
        self._write_settings()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def _write_settings(self):
        self._settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {self._size}\n"
            "server_round_robin = 1\nserver_login_retry = 1\nmax_client_conn = 300\n"
            # Whatever counts on a session then fails every time, and not only now and then.
            "server_reset_query_always = 1\n"
        )
        self._settings.chmod(0o644)

    def start(self):
        not_as_root = ["--user", "nobody"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen([self._program, "--quiet", *not_as_root, self._settings])
        eventually(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def point_at(self, postgres):
        self._postgres = postgres
        self._write_settings()
        self.process.send_signal(signal.SIGHUP)

    def in_front_of(self, url):
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")


class _Replica(Postgres):
    def __init__(self, primary=None, **options):
        super().__init__(**options)
        self.primary = primary

    def _create(self):
        if self.primary is None:
            return super()._create()
        copying = ("--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
        return self._run("pg_basebackup", "--dbname", self.primary.url(), *copying)

    def promote(self):
        self._run("pg_ctl", "promote", "-w")

    def follow(self, primary):
        """Start again, from a copy of that one."""
        self.primary = primary
        shutil.rmtree(self.folder / "data")
        self._create()
        self.start()


class Cluster:
    """A primary, and a standby that has each commit before it is acknowledged."""

    def __init__(self, *, durable=False):
        self.primary = _Replica(durable=durable)
        self.standby = _Replica(self.primary, durable=durable)

    def __enter__(self):
        self.primary.__enter__()
        try:
            self.primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
            self.primary.sql("ALTER SYSTEM SET wal_retrieve_retry_interval = '100ms'")
            self.primary.sql("SELECT pg_reload_conf()")
            self.standby.__enter__()
        except BaseException:
            self.primary.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.standby.__exit__()
        self.primary.__exit__()

    def url(self):
        hosts = ",".join(f"127.0.0.1:{one.port}" for one in (self.primary, self.standby))
        return f"postgresql://postgres@{hosts}/postgres"

    def fail_over(self):
        """The primary crashes, and comes back at the same address as the other's standby."""
        self.primary.stop()
        self.primary, self.standby = self.standby, self.primary
        self.primary.promote()
        self.standby.follow(self.primary)
        self.catch_up()

    def catch_up(self):
        [(written,)] = self.primary.sql("SELECT pg_current_wal_flush_lsn()")
        caught_up = f"SELECT 1 FROM pg_stat_replication WHERE flush_lsn >= '{written}'"
        eventually(lambda: self.primary.sql(caught_up), 90)


class TlsPostgres(Postgres):
    """Takes only TLS and a password, with a certificate for `localhost` that it signed itself."""

    PASSWORD = "p@ss/word"

    def _create(self):
        password = self.folder / "password"
        password.write_text(self.PASSWORD)
        password.chmod(0o644)
        self._run("initdb", "-U", "postgres", "-E", "UTF8", "--no-sync", "--pwfile", password)
        self.certificate, key = self_signed(self.folder)
        for file in (self.certificate, key) if self._owner else ():
            shutil.chown(file, **self._owner)
        rule = "hostssl all all 127.0.0.1/32 scram-sha-256\n"
        (self.folder / "data" / "pg_hba.conf").write_text(rule)
        self._options += f" -c ssl=on -c ssl_cert_file={self.certificate} -c ssl_key_file={key}"


class Network:
    """Passes connections on to a port on loopback, as a host's address or load balancer does."""

    def __init__(self, target):
        self.target = target  # for new connections
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._silent = [], set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for one in (self._listener, *self._sockets):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def silence(self):
        """The connections that are open stay so, and never carry anything again."""
        self._silent.update(self._sockets)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", self.target))
                except OSError:
                    near.close()
                    continue
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if source not in self._silent:
                    sink.sendall(data)
        if source not in self._silent:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
