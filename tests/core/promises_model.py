"""What was promised, in plain Python that shares no code with the service."""

from dataclasses import dataclass, field

A, B, C, ADMIN = EVERYONE = [f"{name}@example.com" for name in ("a", "b", "c", "admin")]
ROLES = {A: "responder", B: "responder", C: "member"}


def amount(effect, route=None, **bounds):
    return {"action": "pay", "effect": effect, "route": route, "when": {"amount": bounds}}


OTHERWISE = {"action": "pay", "effect": "ask", "route": "finance"}
# Each set of rules, with what it means for an amount: allow, deny, a route, or the agent's choice.
POLICIES = {
    "tiers": (
        [amount("allow", maximum=20), amount("ask", "support", maximum=1000), OTHERWISE],
        lambda n: "allow" if n <= 20 else "support" if n <= 1000 else "finance",
    ),
    "small or nothing": (
        [amount("allow", maximum=20), {"action": "pay", "effect": "deny"}],
        lambda n: "allow" if n <= 20 else "deny",
    ),
    "large to finance": (
        [amount("ask", "finance", minimum=1000), {"action": "*", "effect": "allow"}],
        lambda n: "finance" if n >= 1000 else "allow",
    ),
    "budget": (
        [{**amount("allow", maximum=20), "limit": {"per_seconds": 100, "count": 2}}, OTHERWISE],
        lambda n: "allow" if n <= 20 else "finance",
    ),
    "capped": ([amount("deny", minimum=1000)], lambda n: "deny" if n >= 1000 else None),
    "none": ([], lambda n: None),
}
SPELLINGS = {
    "number": lambda n: {"amount": n},
    "decimal": lambda n: {"amount": f"{n}.00"},
    "with a unit": lambda n: {"amount": f"{n} USD"},
    "missing": lambda n: {},
    "with more": lambda n: {"amount": n, "note": "hurry"},
}
UNREADABLE = ("with a unit", "missing")


@dataclass
class Route:
    people: list
    quorum: int = 1
    channel: str | None = "mail"
    with_team: bool = False
    exclude_requester: bool = False
    standing_approvals: bool = True

    def as_json(self):
        step = {"people": self.people, "channels": [self.channel] if self.channel else []}
        step["teams"] = ["team"] if self.with_team else []
        limits = ("quorum", "exclude_requester", "standing_approvals")
        return {"steps": [step], **{name: getattr(self, name) for name in limits}}


@dataclass
class Settings:
    routes: dict = field(
        default_factory=lambda: {
            "support": Route([A]),
            "finance": Route([A], quorum=2, with_team=True, exclude_requester=True),
        }
    )
    team: list = field(default_factory=lambda: [B, C])
    owner: str | None = None  # of the agent: a person, or "team"
    policy: str = "tiers"
    disabled: set = field(default_factory=set)
    switched_off: set = field(default_factory=set)
    lifetime: int = 86400
    paused: bool = False
    muted: dict = field(default_factory=dict)  # each person's
    quiet: dict = field(default_factory=dict)  # the hours of those for whom it is night

    def meaning(self, amount):
        return POLICIES[self.policy][1](amount)

    def is_quiet(self, who, one):
        return who in self.quiet and one.told["urgency"] != "high"

    def silences(self, who, way, one):
        return way in self.muted.get(who, ()) or self.is_quiet(who, one)

    def as_json(self, channels):
        rules = POLICIES[self.policy][0]
        return {
            "channels": [
                {**one, "enabled": one["id"] not in self.switched_off} for one in channels
            ],
            "default_channels": ["hook"],
            "teams": {"team": {"members": self.team}},
            "people": [
                {"email": one, "enabled": one not in self.disabled, "role": ROLES[one]}
                | {"muted": self.muted.get(one, []), "quiet_hours": self.quiet.get(one)}
                for one in (A, B, C)
            ],
            "routes": {name: route.as_json() for name, route in self.routes.items()},
            "rules": [{"name": f"rule-{index}", **one} for index, one in enumerate(rules)],
            "approval_valid_seconds": self.lifetime,
        }


@dataclass
class Asked:
    """One request, and what must be true of it."""

    told: dict
    meant: int  # the amount, however it was spelt
    is_readable: bool
    requester: str | None = None
    route: str = ""
    with_team: bool = False
    excluded: str | None = None
    people: list | None = None  # None while it is for everyone
    channel: str | None = "hook"
    quorum: int = 1
    votes: dict = field(default_factory=dict)  # each approver's comment
    status: str = "pending"
    ended_by: str | None = None  # whom the trail must name
    may_run: dict | None = None
    seconds_to_run: float = 0
    age: float = 0  # since it was approved
    by_rule: bool = False
    by_grant: "Grant | None" = None
    revoked: bool = False
    owner: str | None = None  # of the personal agent that asked it
    heard: set = field(default_factory=set)  # who has really been sent it, and in which way
    owed_push: set = field(default_factory=set)  # those who had a device when it was asked

    def follow(self, settings):
        """Who is asked follows the route, and limits only tighten."""
        if route := settings.routes.get(self.route):
            self.people, self.channel, self.with_team = route.people, route.channel, route.with_team
            self.quorum = max(self.quorum, route.quorum)
            self.excluded = self.requester if route.exclude_requester else self.excluded
        elif self.owner and not self.route:
            self.people, self.channel = [self.owner], None
        elif settings.owner and not self.route:
            self.with_team, self.channel = settings.owner == "team", None
            self.people = [] if self.with_team else [settings.owner]
        able = self.able(settings)
        self.votes = {who: comment for who, comment in self.votes.items() if who in able}

    def able(self, settings):
        named = [A, B, ADMIN] if self.people is None else self.people
        named = {*named, *(settings.team if self.with_team else ())}
        return named - settings.disabled - {self.excluded}


@dataclass
class Grant:
    """A standing approval."""

    who: str
    given_with: Asked
    scope: str
    seconds_left: float
    ended: bool = False

    def has_a_right(self, settings, requester):
        route = settings.routes.get(self.given_with.route)
        if not self.given_with.route:
            people = {None: [A, B], "team": settings.team}.get(settings.owner, [settings.owner])
        elif route is None or not route.standing_approvals or route.quorum > 1:
            return False
        else:
            if route.exclude_requester and requester in (None, self.who):
                return False
            people = [*route.people, *(settings.team if route.with_team else ())]
        return self.who in {*people, ADMIN} - settings.disabled

    def may_pass(self, one, settings):
        seen, now = (asked.told["action"]["arguments"] for asked in (self.given_with, one))
        is_alike = one.route == self.given_with.route and (self.scope == "tool" or seen == now)
        is_doubted = not one.is_readable and settings.policy in ("capped", "large to finance")
        is_denied = is_doubted or (one.is_readable and settings.meaning(one.meant) == "deny")
        stands = not (self.ended or settings.paused) and self.has_a_right(settings, one.requester)
        return is_alike and stands and not is_denied and one.quorum == 1
