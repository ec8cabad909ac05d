"""The URLs that hosts print, and the checks of a certificate that they ask for."""

from urllib.parse import quote

import psycopg
import pytest

from askhuman_site import environment
from tests.support.hosting import TlsPostgres
from tests.support.server import Service


@pytest.fixture
def settings_for(monkeypatch, tmp_path):
    def settings_for(url):
        monkeypatch.setenv("ASKHUMAN_DATABASE_URL", url)
        return environment.database(None)

    return settings_for


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        ("postgres://u:p@h:6543/db?pgbouncer=true&supa=base-pooler.x", {"PORT": 6543}),
        ("postgresql://u@h/db?schema=public&connection_limit=1", {"NAME": "db"}),
        ("postgresql://u@h/db?sslmode=no-verify", {"sslmode": "require"}),
        ("postgresql://u@h/db?ssl=true", {"sslmode": "require"}),
        ("postgresql://u@h/db?sslmode=require&sslaccept=strict", {"sslmode": "verify-full"}),
        ("postgresql://u@h/db?options=endpoint%3Dep-1", {"options": "endpoint=ep-1"}),
        ("postgresql://u@h/db?connect_timeout=20", {"connect_timeout": 20}),
        ("postgresql://u@h/db?requiressl=1&isolation_level=2", {"requiressl": 1}),
        ("postgresql://u@h/db?sslmode=verify-ca", {"sslrootcert": None}),
        ("postgresql://u:p%40%2F@h/", {"NAME": "u", "PASSWORD": "p@/"}),
        ("postgresql://u:p,[q]@h/db", {"HOST": "h", "PASSWORD": "p,[q]"}),
        ("postgresql://u@/db?host=/cloudsql/a:b:c", {"host": "/cloudsql/a:b:c"}),
        (
            "postgresql://u@a,[::1]:5433/db",
            {"HOST": "a,::1", "PORT": ",5433", "target_session_attrs": "read-write"},
        ),
    ],
)
def test_a_url_is_understood(settings_for, url, wanted):
    found = settings_for(url)
    found |= found["OPTIONS"]

    assert {name: found.get(name) for name in wanted} == wanted


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("postgresql://u:secret@h/db?sslmod=verify-full", "'sslmod'"),
        ("postgresql://u:secret@h/db?schema=other", "'schema'"),
        ("postgresql://u:secret/x@h/db", "percent-encoded"),
        ("postgresql://h/", "names no database"),
    ],
)
def test_an_unusable_url_is_refused_with_the_reason(settings_for, url, reason):
    with pytest.raises(SystemExit, match=reason) as refusal:
        settings_for(url)

    assert "secret" not in str(refusal.value)


@pytest.fixture(scope="module")
def tls():
    with TlsPostgres() as server:
        yield server


def url_of(tls, query, host="localhost"):
    return f"postgresql://postgres:{quote(tls.PASSWORD, '')}@{host}:{tls.port}/postgres?{query}"


@pytest.mark.slow
def test_certificates_are_checked_as_the_url_says(tls, settings_for, monkeypatch):
    def outcome(query, host="localhost"):
        found = settings_for(url_of(tls, query, host))
        address = {"host": found["HOST"], "port": found["PORT"], "dbname": found["NAME"]}
        account = {"user": found["USER"], "password": found["PASSWORD"]}
        try:
            with psycopg.connect(**address, **account, **found["OPTIONS"]):
                return "connected"
        except psycopg.OperationalError as error:
            return str(error)

    trusting = f"sslmode=verify-full&sslrootcert={tls.certificate}"
    assert outcome("") == outcome("sslmode=require") == outcome(trusting) == "connected"
    assert "does not match host name" in outcome(trusting, "127.0.0.1")
    for query in ("sslmode=verify-full", "sslrootcert=system"):
        assert "certificate verify failed" in outcome(query)
        with monkeypatch.context() as patch:
            patch.setenv("SSL_CERT_FILE", str(tls.certificate))  # now the system trusts it
            assert outcome(query) == "connected"


@pytest.mark.slow
def test_the_service_runs_over_verified_tls(tls, tmp_path):
    query = f"sslmode=verify-full&sslrootcert={tls.certificate}&channel_binding=require"
    with Service(tmp_path, database_url=url_of(tls, query)) as service:
        service.serve()

        assert service.agent.ask()["status"] == "pending"
