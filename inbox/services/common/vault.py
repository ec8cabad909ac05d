"""Signs links and encrypts secrets with the installation's data key."""

import base64
import hashlib
import hmac
from contextlib import suppress
from functools import cache

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from inbox.models import Installation

_SIGNATURE_BYTES = 11  # with a 16-byte id, a token of 36 characters


class WrongSecretKey(Exception):
    pass


def _fernet(secret: bytes) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(b"encrypt:" + secret).digest()))


def _wrap(data_key: bytes) -> str:
    return _fernet(settings.SECRET_KEY.encode()).encrypt(data_key).decode()


@cache
def data_key() -> bytes:
    """Made on first use. One found under an old secret key is moved under the current one."""
    row, _ = Installation.objects.get_or_create(
        id=1, defaults={"data_key": _wrap(Fernet.generate_key())}
    )
    key, is_current = unwrap(row.data_key)
    if not is_current:
        Installation.objects.update(data_key=_wrap(key))
    return key


def unwrap(wrapped: str) -> tuple[bytes, bool]:
    """The data key, and whether the current secret key is the one that opened it."""
    for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
        with suppress(InvalidToken):
            return _fernet(secret.encode()).decrypt(wrapped), secret == settings.SECRET_KEY
    raise WrongSecretKey(
        "The secret key does not match this database. Set ASKHUMAN_SECRET_KEY to the key that it "
        "was last used with or, to change the key, put the old one in ASKHUMAN_OLD_SECRET_KEY."
    )


def encrypt(text: str) -> str:
    return _fernet(data_key()).encrypt(text.encode()).decode()


def decrypt(sealed: str) -> str:
    return _fernet(data_key()).decrypt(sealed).decode()


def sign(purpose: str, value: bytes) -> str:
    """A short URL-safe token that carries `value`, and is good for this purpose only."""
    signature = hmac.digest(data_key(), purpose.encode() + b"\0" + value, "sha256")
    return base64.urlsafe_b64encode(value + signature[:_SIGNATURE_BYTES]).decode().rstrip("=")


def unsign(purpose: str, token: str) -> bytes | None:
    try:
        value = base64.urlsafe_b64decode(token + "==")[:-_SIGNATURE_BYTES]
    except ValueError:
        return None
    return value if hmac.compare_digest(sign(purpose, value), token) else None
