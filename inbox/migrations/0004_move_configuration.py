"""Moves the configuration out of one encrypted row, into tables."""

import base64
import hashlib
import json
import secrets
from datetime import UTC, datetime

from cryptography.fernet import Fernet
from django.contrib.auth.hashers import make_password
from django.db import migrations

from inbox.services.common import vault

# The settings that held secrets when this was written. Any URL may hold one.
_SECRET = {"url", "secret", "password", "bot_token", "app_token", "auth_token"}
_MASK = "********"
# No date was kept, and whatever a channel has sent so far still speaks for it.
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


def fill(apps, schema_editor):
    """Raises WrongSecretKey, which undoes the whole migration."""
    installation = apps.get_model("inbox", "Installation").objects.first()
    if installation is None or not installation.config:
        return
    data_key, _ = vault.unwrap(installation.data_key)
    fernet = Fernet(base64.urlsafe_b64encode(hashlib.sha256(b"encrypt:" + data_key).digest()))
    config = json.loads(fernet.decrypt(installation.config))
    revision = secrets.token_hex(8)
    _fill_channels(apps, config, revision, fernet)
    _fill_routes(apps, config, revision)
    rule_model = apps.get_model("inbox", "Rule")
    rule_model.objects.bulk_create(
        rule_model(position=position, revision=revision, route_id=rule.pop("route", None), **rule)
        for position, rule in enumerate(config.get("rules", []))
    )
    installation.approval_valid_seconds = config.get("approval_valid_seconds", 86400)
    installation.retention_days = config.get("retention_days")
    installation.revision = revision
    installation.save()


def _fill_channels(apps, config, revision, fernet):
    defaults = config.get("default_channels", [])
    for position, channel in enumerate(config.get("channels", [])):
        name, settings = channel["id"], channel.get("settings", {})
        hidden = {key: value for key, value in settings.items() if key in _SECRET}
        apps.get_model("inbox", "Channel").objects.create(
            name=name,
            position=position,
            revision=revision,
            type=channel["type"],
            enabled=channel.get("enabled", True),
            settings={**settings, **dict.fromkeys(hidden, _MASK)},
            secrets=fernet.encrypt(json.dumps(hidden).encode()).decode() if hidden else "",
            default_position=defaults.index(name) if name in defaults else None,
            changed_at=_LONG_AGO,
        )


def _fill_routes(apps, config, revision):
    for position, (name, route) in enumerate(config.get("routes", {}).items()):
        steps = route.pop("steps", [{}])
        apps.get_model("inbox", "Route").objects.create(
            name=name, position=position, revision=revision, **route
        )
        for index, step in enumerate(steps):
            _fill_step(apps, name, index, step)


def _fill_step(apps, route_name, position, step):
    row = apps.get_model("inbox", "Step").objects.create(
        route_id=route_name, position=position, after_seconds=step.get("after_seconds", 0)
    )
    for index, name in enumerate(step.get("channels", [])):
        apps.get_model("inbox", "StepChannel").objects.create(
            step=row, position=index, channel_id=name
        )
    for index, email in enumerate(step.get("people", [])):
        # Leaving out someone whose row was deleted by hand could open the route to everyone.
        person, _ = apps.get_model("inbox", "Person").objects.get_or_create(
            email=email, defaults={"is_active": False, "password": make_password(None)}
        )
        apps.get_model("inbox", "StepPerson").objects.create(
            step=row, position=index, person=person
        )


class Migration(migrations.Migration):
    dependencies = [("inbox", "0003_new_tables")]
    operations = [migrations.RunPython(fill)]
