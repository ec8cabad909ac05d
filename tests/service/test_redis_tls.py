"""No connection signs in to a Redis whose certificate it has not verified."""

import json
from urllib.parse import urlencode

import pytest

from tests.support.programs import TlsRedis
from tests.support.server import Service

# Each of the three ways in which the service reaches Redis. None uses the database.
_CONNECT = """
import asyncio, json
import redis
from channels.layers import get_channel_layer
from django.conf import settings
from inbox.runtime import events

def reaches(connect):
    try:
        connect()
    except Exception as error:
        return str(error)
    return "yes"

print(json.dumps({
    "celery": reaches(lambda: events.celery_app().connection_for_write().connect()),
    "channels": reaches(lambda: asyncio.run(get_channel_layer().group_send("a", {"type": "b"}))),
    "doctor": reaches(lambda: redis.Redis.from_url(settings.REDIS_URL).ping()),
}))
"""


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    with TlsRedis(tmp_path_factory.mktemp("tls")) as server:
        yield server


def outcomes(folder, url, **variables):
    database_url = "postgresql://127.0.0.1:1/unused"
    with Service(folder, database_url=database_url, redis_url=url, **variables) as service:
        return json.loads(service.shell(_CONNECT)).values()


def test_an_untrusted_certificate_is_refused(tls_redis, tmp_path, redis):
    # Another application's variable must not steer Celery round the check.
    found = outcomes(tmp_path, tls_redis.url, CELERY_BROKER_URL=redis.url)

    assert all("CERTIFICATE_VERIFY_FAILED" in one for one in found), found


def test_a_trusted_certificate_must_be_for_the_host(tls_redis, tmp_path):
    url = tls_redis.url.replace("localhost", "127.0.0.1")
    found = outcomes(tmp_path, f"{url}?ssl_ca_certs={tls_redis.certificate}")

    assert all("IP address mismatch" in one for one in found), found


def test_a_private_authority_can_be_trusted(tls_redis, tmp_path):
    query = urlencode({"ssl_ca_certs": tls_redis.certificate, "ssl_cert_reqs": "CERT_REQUIRED"})

    assert set(outcomes(tmp_path, f"{tls_redis.url}?{query}")) == {"yes"}


def test_a_misspelled_setting_does_not_turn_the_check_off(tmp_path):
    url = "rediss://localhost:1?ssl_cert_reqs=require"
    service = Service(tmp_path, database_url="postgresql://127.0.0.1:1/unused", redis_url=url)

    assert "must be required, optional or none" in service.run("init", check=False).stderr
