"""Counts who has been told of a request, where some have silenced their notices."""

from collections.abc import Sequence

from inbox.models import Delivery, Request
from inbox.models.request import DeliveryState
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import access, outbox, reading, route_copy, silence


def has_route_failed(
    request: Request, notices: Sequence[DeliveryState | Delivery], configuration: Config
) -> bool:
    """Whether the next step must start now. Takes the notices that are not superseded.

    A push may lie on a closed laptop. So one that its step did not name makes up for none of that
    step's channels, unless someone has turned one of them off.
    """
    push, steps = configuration.push_channel.id, route_copy.of(request).steps
    must_do_without = {one.step for one in notices if one.channel != push}
    must_do_without -= {one.step for one in notices if one.error == silence.MUTED}
    must_do_without -= {index for index, step in enumerate(steps) if push in step.channels}
    counted = [one for one in notices if one.channel != push or one.step not in must_do_without]
    return reading.have_all_failed(request, counted)


class Hearing:
    """Takes an open request, and those of its notices that are not superseded."""

    def __init__(self, request: Request, notices: list[Delivery]) -> None:
        self._request, self._route = request, route_copy.of(request)
        self._quorum = self._route.quorum_for(request)
        silenced = [
            one for one in notices if one.error in silence.REASONS and one.status != "sending"
        ]
        sent = [one for one in set(notices).difference(silenced) if not reading.has_failed(one)]
        self._told = {one.person_id for one in sent if one.person_id}
        self._told.update(request.votes.values_list("person", flat=True))
        is_shared = any(one.person_id is None for one in sent)
        if is_shared:  # which they can read, unless it is in their quiet hours
            held = {one.person_id for one in silenced if one.error == silence.HELD}
            self._told.update(
                one.person_id for one in silenced if one.person_id and one.person_id not in held
            )
        self._kept_back = [
            one
            for one in silenced
            if one.person and one.person_id not in self._told and access.can_answer(one.person)
        ]
        is_enough = len(self._told) >= self._quorum or (is_shared and not request.assigned)
        self.is_short = bool(self._kept_back) and not is_enough

    @property
    def can_wait_for_next_step(self) -> bool:
        """A push that no step named does not hurry a route that would do without it."""
        next_step_at = self._request.next_step_at
        if next_step_at is None or outbox.is_near_deadline(self._request, next_step_at):
            return False
        return not any(one.channel in self._route.channels for one in self._kept_back)

    def needed(self) -> list[Delivery]:
        """The notices that must go after all, when no later step can be turned to."""
        held = [one for one in self._kept_back if one.error == silence.HELD]
        in_time = {
            one.person_id for one in held if not outbox.is_near_deadline(self._request, one.due_at)
        }
        if len(self._told | in_time) >= self._quorum:
            return []
        would_do = len(self._told | {one.person_id for one in held}) >= self._quorum
        return [
            one for one in (held if would_do else self._kept_back) if one.person_id not in in_time
        ]

    def reasons(self) -> list[str]:
        found = {}
        for one in sorted(self._kept_back, key=lambda one: one.error == silence.HELD):
            what = "quiet hours" if one.error == silence.HELD else f"turned off {one.channel}"
            found[one.person] = what
        return sorted(f"{person.email} has {what}" for person, what in found.items() if person)
