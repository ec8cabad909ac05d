"""Turns a provider's groups into teams. Call these within `changes.applying`."""

import re
from collections.abc import Iterable
from uuid import UUID

from inbox.models import Agent, DirectoryGroup, DirectoryMember, DirectoryUser, Request
from inbox.services.common.errors import Conflict, Invalid
from inbox.services.configuration import config
from inbox.services.configuration.team_schema import Team


def save(group: DirectoryGroup, joining: set[UUID], leaving: set[UUID], *, actor: str) -> None:
    if DirectoryGroup.objects.filter(name=group.name).exclude(pk=group.pk).exists():
        raise Conflict(f"Another group has the displayName {group.name!r}.")
    group.save()
    known = DirectoryUser.objects.filter(pk__in=joining).values_list("pk", flat=True)
    if unknown := joining - set(known):
        raise Invalid(f"members: no user has the id {min(unknown)}. Groups cannot be nested.")
    group.members.filter(user__in=leaving).delete()
    rows = (DirectoryMember(group=group, user_id=pk) for pk in joining)
    DirectoryMember.objects.bulk_create(rows, ignore_conflicts=True)
    update_teams([group], actor=actor)


def delete(group: DirectoryGroup, *, actor: str) -> None:
    """A team that is in use stays, empty, so that what was private to it stays private."""
    name = group.team_id
    group.delete()
    if name is None:
        return
    with config.editing(actor=actor) as draft:
        team = draft["teams"].pop(name)
        if _is_in_use(name):
            draft["teams"][name] = team.model_copy(update={"members": []})


def of(user: DirectoryUser) -> list[DirectoryGroup]:
    return list(DirectoryGroup.objects.filter(members__user=user))


def remove_from_all(user: DirectoryUser, *, actor: str) -> None:
    theirs = of(user)
    DirectoryMember.objects.filter(user=user).delete()
    update_teams(theirs, actor=actor)


def update_teams(groups: Iterable[DirectoryGroup], *, actor: str) -> None:
    """A team keeps its name when its group is renamed, since routes and files refer to it."""
    for group in groups:
        name = group.team_id or _team_name(group.name)
        people = group.members.exclude(user__person=None)
        emails = sorted(people.values_list("user__person__email", flat=True))
        team = config.current().teams.get(name)
        if team is None or team.members != emails:
            with config.editing(actor=actor) as draft:
                draft["teams"][name] = (team or Team()).model_copy(update={"members": emails})
        if group.team_id is None:
            group.team_id = name
            group.save(update_fields=["team"])


def _team_name(group_name: str) -> str:
    """That of the team which is named alike and has no group yet, or else a new one."""
    stem = re.sub(r"[^\w.]+", "-", group_name).strip("-.")[:56] or "group"
    existing = {name.lower(): name for name in config.current().teams}
    name, number = existing.get(stem, stem), 1
    while DirectoryGroup.objects.filter(team=name).exists() or (number > 1 and name in existing):
        number += 1
        name = f"{stem}-{number}"
    return name


def _is_in_use(name: str) -> bool:
    return (
        any(name in route.teams for route in config.current().routes.values())
        or Agent.objects.filter(team=name).exists()
        or Request.objects.open().filter(route__contains=f'"{name}"').exists()
    )
