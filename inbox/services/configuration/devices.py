"""The devices on which people have turned on push notices, and the key that they subscribe to."""

import hmac
import json
from datetime import datetime
from functools import lru_cache

from cryptography.hazmat.primitives.asymmetric import ec
from django.db import transaction

from adapters.devices import Subscription, public_key_of
from inbox.models import Device, EventType, Person
from inbox.services.accounts import sessions
from inbox.services.common import audit, vault
from inbox.services.common.errors import Invalid
from inbox.services.configuration import revisions

MOST_FOR_A_PERSON = 10

# Spares an installation that does not use push every query for it.
any_exist = revisions.Remembered(lambda: Device.objects.exists())


def signing_key() -> ec.EllipticCurvePrivateKey:
    """Derived from the data key, so every process has the same, and an export carries it."""
    return _derived(vault.data_key())


@lru_cache(maxsize=1)
def _derived(data_key: bytes) -> ec.EllipticCurvePrivateKey:
    # 31 bytes are always below the curve's order.
    number = int.from_bytes(hmac.digest(data_key, b"web push", "sha256")[:31])
    return ec.derive_private_key(number + 1, ec.SECP256R1())


def public_key() -> str:
    return public_key_of(signing_key())


def subscription_of(device: Device) -> Subscription:
    return Subscription(device.endpoint, *json.loads(vault.decrypt(device.keys)))


@transaction.atomic
def add(
    person: Person, subscription: Subscription, *, label: str, session_key: str, until: datetime
) -> Device:
    """It takes the place of whatever that browser had, for this person or for another."""
    try:
        subscription.check()
    except ValueError as error:
        raise Invalid(f"This browser's subscription cannot be used: {error}.") from None
    revisions.lock()
    sessions.devices_of([session_key]).delete()
    Device.objects.filter(endpoint=subscription.endpoint).delete()
    if person.devices.count() >= MOST_FOR_A_PERSON:
        raise Invalid(f"You have {MOST_FOR_A_PERSON} devices. Remove one under Your account first.")
    device = person.devices.create(
        label=label,
        endpoint=subscription.endpoint,
        keys=vault.encrypt(json.dumps([subscription.public_key, subscription.secret])),
        session=sessions.fingerprint(session_key),
        signed_in_until=until,
    )
    audit.record(EventType.PERSON_DEVICE_ADDED, person.email, email=person.email, device=label)
    revisions.advance()
    return device


@transaction.atomic
def remove(device: Device, *, actor: str) -> None:
    removed, _ = Device.objects.filter(pk=device.pk).delete()
    if removed:
        email = device.person.email
        audit.record(EventType.PERSON_DEVICE_REMOVED, actor, email=email, device=device.label)
