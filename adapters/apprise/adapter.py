"""Sends a link to one Apprise URL."""

import logging
import re
import ssl
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote, urlencode

from pydantic import AfterValidator, Field

from adapters import content, http
from adapters.apprise.services import service_of
from adapters.base import (
    Adapter,
    DeliveryError,
    Destination,
    MaxPerMinute,
    Note,
    Notice,
    Receipt,
    Secret,
    Settings,
)

if TYPE_CHECKING:
    from apprise import AppriseResult, NotifyBase

_MOST_BYTES = 3500  # ntfy takes 4,096, and counts what JSON adds
_LEAST_SHOWN = 50
_TITLE = "AskHuman"
_BREAK = "\u200b"  # takes no room, and keeps a mark from meaning anything

# Its lines quote parts of the URL, and whole messages with their links.
logging.getLogger("apprise").propagate = False


def _plugin(url: str, /, **options: str) -> "NotifyBase":
    import apprise  # slow to load

    options |= {**service_of(url).fixed, "redirect": "no", "image": "no"}
    url = f"{url}{'&' if '?' in url else '?'}{urlencode(options, quote_via=quote)}"
    asset = apprise.AppriseAsset(
        app_id=_TITLE, app_desc=_TITLE, allow_path="", allow_url="", allow_templates=False
    )
    if (plugin := apprise.Apprise.instantiate(url, asset=asset)) is None:
        raise ValueError("Apprise cannot read it; check it against that service's page")
    # Takes what `requests` does. Left alone, it would not trust a company's own authority.
    bundle: Any = ssl.get_default_verify_paths().cafile
    plugin.verify_certificate = bundle or True
    return plugin


def _checked(url: str) -> str:
    _plugin(url)
    return url


class AppriseSettings(Settings):
    url: Annotated[str, AfterValidator(_checked), Secret, Destination] = Field(
        title="Apprise URL",
        description="Such as ntfys://TOKEN@HOST/TOPIC, pover://USER_KEY@TOKEN or "
        "mmosts://HOST/TOKEN. Whoever can read there sees each request, so protect an ntfy topic.",
        examples=["ntfys://TOKEN@ntfy.example.com/TOPIC"],
    )
    max_per_minute: MaxPerMinute = 10


class Apprise(Adapter[AppriseSettings]):
    label = "Apprise"
    description = "Sends a link to ntfy, Pushover, PagerDuty, Matrix, Mattermost and others."
    settings_model = AppriseSettings
    rewrites = True
    max_in_flight = 2

    def __init__(self, settings: AppriseSettings) -> None:
        super().__init__(settings)
        self._service = service_of(settings.url)

    def send(self, notice: Notice) -> Receipt:
        plugin = self._opening(notice.request.id, notice.reply_url)
        room = limit = min(plugin.body_maxlen, _MOST_BYTES)
        while True:
            shown = content.compose(notice, limit, self._size)
            body = self._body(shown.plain_text(), notice.reply_url, shown.link_label)
            excess = len(body.encode()) - room
            if excess <= 0 or limit == _LEAST_SHOWN:
                break
            limit = max(min(limit, sum(map(self._size, shown.parts))) - excess, _LEAST_SHOWN)
        self._notify(plugin, shown.heading, body)
        incident = {"incident": notice.request.id} if self._service.closing_action else {}
        return Receipt(shown.complete, incident)

    def send_note(self, note: Note) -> None:
        body = self._body(f"{note.subject}\n\n{note.text}", note.url, note.url_label)
        self._notify(self._opening(note.id, note.url), note.subject, body)
        if note.type == "test" and self._service.closing_action:
            self._close(note.id, "The test has ended.")

    def rewrite(self, notice: Notice, reference: dict[str, Any]) -> None:
        if self._service.closing_action:
            self._close(reference["incident"], "The request has ended.")

    def _close(self, incident: str, why: str) -> None:
        plugin = _plugin(self.settings.url, dedup=incident, action=self._service.closing_action)
        self._notify(plugin, _TITLE, why)

    def _opening(self, incident: str, link: str | None) -> "NotifyBase":
        options = {}
        if link and self._service.link_option:
            options[self._service.link_option] = link
        if self._service.closing_action:
            options |= {"dedup": incident, "action": "trigger"}
        return _plugin(self.settings.url, **options)

    def _escaped(self, text: str) -> str:
        if self._service.has_mentions:
            text = re.sub(r"[@<]", rf"\g<0>{_BREAK}", text)
        return re.sub(r"`(?=`)", f"`{_BREAK}", text) if self._service.is_markdown else text

    def _size(self, text: str) -> int:
        return len(self._escaped(text).encode())

    def _body(self, text: str, link: str | None, label: str) -> str:
        text = self._escaped(text)
        if self._service.is_markdown:  # each has its own dialect, but all leave a code block alone
            text = f"```\n{text}\n```"
        return f"{text}\n\n{label}: {link}" if link else text

    def _notify(self, plugin: "NotifyBase", heading: str, body: str) -> None:
        import apprise

        # A pager lists its incidents by title. A service with no titles gets the body alone.
        title = heading if self._service.closing_action else _TITLE
        title = title if plugin.title_maxlen > 0 else ""
        sender = apprise.Apprise(plugin)
        with sender.notify(body, title, timeout=http.TIMEOUT_SECONDS) as result:
            if not result:
                raise _failure(result)


def _failure(result: "AppriseResult") -> DeliveryError:
    """Keeps only the status from what Apprise logged, since the rest may quote the URL."""
    if result.timeout_count:
        return DeliveryError("The provider did not answer in time.")
    said = "\n".join(entry.message for entry in result.logs())
    if statuses := re.findall(r"error=([345]\d\d)", said):  # ntfy adds two digits of its own
        return http.Reply(int(statuses[-1]), {}, "").error()
    if re.search("connection error", said, re.IGNORECASE):
        return DeliveryError("The provider could not be reached.")
    return DeliveryError("Apprise could not send it; check the URL's keys and targets.")
