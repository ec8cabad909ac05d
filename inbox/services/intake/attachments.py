"""Files that agents upload, and then attach to requests."""

import hashlib
import re
import time
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import Count, Exists, OuterRef, QuerySet, Sum

from askhuman import wire
from inbox.models import Agent, Attachment, AttachmentUse, Request, clock
from inbox.models.sql import driver
from inbox.services.common.errors import Invalid, NotFound, TooLarge, TooMany

MAX_UNATTACHED_FILES = 1000
MAX_UNATTACHED_BYTES = 500 * 1024**2
_UNATTACHED_LIFETIME = timedelta(hours=24)
_SWEEP_SECONDS = 600
# By content, never by the name or type that was claimed. SVG can hold scripts, so it is not here.
_IMAGE_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}

_next_sweep = 0.0


def _unattached() -> QuerySet[Attachment]:
    return Attachment.objects.filter(
        ~Exists(AttachmentUse.objects.filter(attachment=OuterRef("pk")))
    )


def upload(agent: Agent, name: str, content: bytes) -> Attachment:
    """The same file gets the same id, so a retried question is still the same question."""
    if len(content) > wire.MAX_ATTACHMENT_BYTES:
        raise TooLarge(f"The file is over the limit of {wire.MAX_ATTACHMENT_BYTES >> 20} MB.")
    name = wire.storable(name)
    identity = wire.canonical([agent.name, name, hashlib.sha256(content).hexdigest()])
    signatures = _IMAGE_SIGNATURES.items()
    attachment = Attachment(
        id=hashlib.sha256(identity.encode()).hexdigest()[:32],
        agent=agent,
        name=name,
        size=len(content),
        image_type=next((kind for kind, start in signatures if re.match(start, content)), ""),
        content=content,
    )
    with transaction.atomic():
        # One upload at a time for each agent, so that several cannot pass the quota together.
        Agent.objects.select_for_update(no_key=True).get(pk=agent.pk)
        if not Attachment.objects.filter(pk=attachment.pk).update(touched_at=clock.now()):
            _check_room(agent, attachment.size)
            _insert(attachment)
    return attachment


def _insert(attachment: Attachment) -> None:
    if connection.vendor != "postgresql":
        attachment.save(force_insert=True)
        return
    # As a statement it would be twice its size, and the connection would keep a buffer that large.
    columns = ("id", "agent_id", "name", "size", "image_type", "touched_at", "content")
    statement = f"COPY inbox_attachment ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)"
    with (
        connection.cursor() as cursor,
        driver.raising_as_django(),
        cursor.copy(statement) as copy,
    ):
        copy.set_types(["text", "int8", "text", "int4", "text", "timestamptz", "bytea"])
        copy.write_row([getattr(attachment, name) for name in columns])


def _check_room(agent: Agent, size: int) -> None:
    held = _unattached().filter(agent=agent).aggregate(n=Count("*"), size=Sum("size", default=0))
    if held["n"] >= MAX_UNATTACHED_FILES or held["size"] + size > MAX_UNATTACHED_BYTES:
        raise TooMany(
            f"This agent's unattached files are at their limit of {MAX_UNATTACHED_FILES:,} or "
            f"{MAX_UNATTACHED_BYTES >> 20} MB; attach them, or wait a day for them to be dropped.",
            retry_after=3600,
            code="too_many_files",
        )


def total_size(agent: Agent, ids: list[str]) -> int:
    """The size of the files that a new request names. Raises Invalid unless all are its own."""
    sizes = dict(agent.attachments.filter(pk__in=ids).values_list("pk", "size")) if ids else {}
    for index, one in enumerate(ids):
        if one not in sizes:
            raise Invalid(
                f"attachments[{index}] is not the id of a file that this agent uploaded to "
                "/v1/attachments; one that is not attached within a day is dropped."
            )
    return sum(sizes.values())


def attach(request: Request) -> None:
    """Call it in the transaction that stores the request."""
    if ids := sorted(set(request.attachments)):
        # The touch keeps a sweep that is under way off these files.
        if Attachment.objects.filter(pk__in=ids).update(touched_at=clock.now()) < len(ids):
            raise Invalid("attachments names a file that has just been dropped; upload it again.")
        uses = [AttachmentUse(request=request, attachment_id=one) for one in ids]
        AttachmentUse.objects.bulk_create(uses)


def listed(request: Request) -> list[Attachment]:
    """A request's files in the agent's order, without their content."""
    found = Attachment.objects.defer("content").in_bulk(request.attachments)
    return [found[one] for one in dict.fromkeys(request.attachments)]


def get(request: Request, attachment_id: str) -> Attachment:
    if attachment_id not in request.attachments:
        raise NotFound("This request has no such file.")
    return Attachment.objects.defer("content").get(pk=attachment_id)


def read(attachment_id: str, start: int, length: int) -> bytes:
    """A part of a file's content, without loading the rest."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            query = "SELECT substr(content, %s, %s) FROM inbox_attachment WHERE id = %s"
            cursor.execute(query, [start + 1, length, attachment_id])
            return bytes(_only_value(cursor.fetchone()))
        # SQLite's `substr` would load the whole value.
        cursor.execute("SELECT rowid FROM inbox_attachment WHERE id = %s", [attachment_id])
        row_id = _only_value(cursor.fetchone())
        with cursor.connection.blobopen(
            "inbox_attachment", "content", row_id, readonly=True
        ) as blob:
            return bytes(blob[start : start + length])


def _only_value(row: tuple[Any] | None) -> Any:
    if row is None:
        raise NotFound("This file has just been deleted.")
    return row[0]


def drop_unattached() -> None:
    """Delete the files that no request shows: never attached, or left by a pruned request."""
    _unattached().filter(touched_at__lt=clock.now() - _UNATTACHED_LIFETIME).only("pk").delete()


def sweep_now_and_then() -> None:
    global _next_sweep
    if time.monotonic() >= _next_sweep:
        _next_sweep = time.monotonic() + _SWEEP_SECONDS
        drop_unattached()
