from inbox.models.agent import Agent, Key
from inbox.models.attachment import Attachment, AttachmentUse
from inbox.models.budget import Budget
from inbox.models.chain import AuditCursor, Chain, Seal
from inbox.models.configuration import (
    Channel,
    Route,
    Rule,
    Step,
    StepChannel,
    StepPerson,
    StepTeam,
    Team,
    TeamMember,
)
from inbox.models.daily_count import DailyCount
from inbox.models.delivery import ChannelState, Delivery, Listener, SignInLink, Throttle
from inbox.models.device import Device
from inbox.models.directory import DirectoryGroup, DirectoryMember, DirectoryUser
from inbox.models.event import Event, EventType
from inbox.models.gateway import CallNote, OAuthClient, OAuthGrant, Upstream
from inbox.models.grant import Grant
from inbox.models.installation import Installation
from inbox.models.message import Mailbox, Message
from inbox.models.person import Contact, Person, Role
from inbox.models.request import Assignment, Fault, Presence, Request, Response, Vote
from inbox.models.rota_feed import RotaFeed
from inbox.models.submission import Submission
from inbox.models.triage import Mark, SearchText

__all__ = [
    "Agent",
    "Assignment",
    "Attachment",
    "AttachmentUse",
    "AuditCursor",
    "Budget",
    "CallNote",
    "Chain",
    "Channel",
    "ChannelState",
    "Contact",
    "DailyCount",
    "Delivery",
    "Device",
    "DirectoryGroup",
    "DirectoryMember",
    "DirectoryUser",
    "Event",
    "EventType",
    "Fault",
    "Grant",
    "Installation",
    "Key",
    "Listener",
    "Mailbox",
    "Mark",
    "Message",
    "OAuthClient",
    "OAuthGrant",
    "Person",
    "Presence",
    "Request",
    "Response",
    "Role",
    "RotaFeed",
    "Route",
    "Rule",
    "Seal",
    "SearchText",
    "SignInLink",
    "Step",
    "StepChannel",
    "StepPerson",
    "StepTeam",
    "Submission",
    "Team",
    "TeamMember",
    "Throttle",
    "Upstream",
    "Vote",
]
