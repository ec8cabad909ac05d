"""Slack, through an incoming webhook. It gives no message id, so nothing can be rewritten."""

from pydantic import Field

from adapters import http
from adapters.base import Adapter, MaxPerMinute, Note, Notice, Receipt, Settings
from adapters.slack import blocks


class SlackSettings(Settings):
    url: http.SecretUrl = Field(
        title="Webhook URL",
        description="From your Slack app's Incoming Webhooks page.",
        examples=["https://hooks.slack.com/services/..."],
    )
    max_per_minute: MaxPerMinute = 10


class Slack(Adapter[SlackSettings]):
    label = "Slack (link only)"
    description = "Posts a link in one channel, through an incoming webhook."
    settings_model = SlackSettings
    command_name = "slack_webhook"

    def send(self, notice: Notice) -> Receipt:
        shown = blocks.compose(notice)
        # Slack marks a button with a warning when no app acknowledges its press.
        link = blocks.text_link(notice.reply_url, shown.link_label)
        http.post(self.settings.url, json=blocks.notice_message(shown, link))
        return Receipt(shown.complete)

    def send_note(self, note: Note) -> None:
        link = blocks.text_link(note.url, note.url_label)
        http.post(self.settings.url, json=blocks.note_message(note, link))
