"""Sends attachments a part at a time, and in such a way that none can run in our origin."""

import asyncio
import re
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header, quote_etag

from askhuman.text import visible
from inbox.models import Attachment, Request
from inbox.runtime import callers, threads
from inbox.services.intake import attachments

PART_BYTES = 128 * 1024  # a slow download holds about three
_ONE_RANGE = re.compile(r"bytes=([0-9]{0,20})-([0-9]{0,20})")
# A caller's downloads read one part at a time between them, which leaves the processor to others.
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def response(http: HttpRequest, request: Request, attachment_id: str) -> HttpResponseBase:
    file = attachments.get(request, attachment_id)
    etag = quote_etag(file.pk)  # a hash of the content
    sent = get_conditional_response(http, etag=etag) or _content(http, file, etag)
    headers = {
        "Accept-Ranges": "bytes",
        "Cache-Control": "private, no-cache",  # a browser asks each time, and is checked each time
        "Content-Type": file.image_type or "application/octet-stream",
        "Content-Disposition": content_disposition_header(not file.image_type, visible(file.name)),
        "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
        "ETag": etag,
        "X-Content-Type-Options": "nosniff",
    }
    for name, value in headers.items():
        sent[name] = value or ""
    return sent


def _content(http: HttpRequest, file: Attachment, etag: str) -> HttpResponseBase:
    is_same_file = http.headers.get("If-Range", etag) == etag
    wanted = _range(http.headers.get("Range", ""), file.size) if is_same_file else None
    if wanted is None:
        return _bytes(http, file, range(file.size))
    if not wanted:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{file.size}"})
    part = _bytes(http, file, wanted)
    part.status_code = 206
    part["Content-Range"] = f"bytes {wanted[0]}-{wanted[-1]}/{file.size}"
    return part


def _range(header: str, size: int) -> range | None:
    """None, for the whole file, unless it asks for exactly one range. Empty if past the end."""
    found = _ONE_RANGE.fullmatch(header)
    first, last = found.groups() if found else ("", "")
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if not last:
        return range(int(first), size)
    return range(int(first), min(int(last) + 1, size)) if int(first) <= int(last) else None


def _bytes(http: HttpRequest, file: Attachment, wanted: range) -> HttpResponseBase:
    headers = {"Content-Length": len(wanted)}
    if http.method == "HEAD":
        return HttpResponse(headers=headers)
    if len(wanted) <= PART_BYTES:
        return HttpResponse(attachments.read(file.pk, wanted.start, len(wanted)), headers=headers)
    return StreamingHttpResponse(_parts(file.pk, wanted), headers=headers)


async def _parts(attachment_id: str, wanted: range) -> AsyncIterator[bytes]:
    """Between two parts it holds neither a thread nor a connection."""
    turn = _turns.setdefault(callers.current.get().name, asyncio.Lock())
    for start in wanted[::PART_BYTES]:
        length = min(PART_BYTES, wanted.stop - start)
        async with turn:
            part = await threads.pages.run(attachments.read, attachment_id, start, length)
        yield part
