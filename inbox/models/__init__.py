from inbox.models.agent import Agent, Key
from inbox.models.attachment import Attachment, AttachmentUse
from inbox.models.daily_count import DailyCount
from inbox.models.delivery import ChannelState, Delivery, Listener, SignInLink, Throttle
from inbox.models.event import Event, EventType
from inbox.models.installation import Installation
from inbox.models.message import Mailbox, Message
from inbox.models.person import Person, Role
from inbox.models.request import Assignment, Presence, Request, Response, Vote
from inbox.models.triage import Mark, SearchText

__all__ = [
    "Agent",
    "Assignment",
    "Attachment",
    "AttachmentUse",
    "ChannelState",
    "DailyCount",
    "Delivery",
    "Event",
    "EventType",
    "Installation",
    "Key",
    "Listener",
    "Mailbox",
    "Mark",
    "Message",
    "Person",
    "Presence",
    "Request",
    "Response",
    "Role",
    "SearchText",
    "SignInLink",
    "Throttle",
    "Vote",
]
