"""Turns a provider's users into people. Call these within `changes.applying`."""

from inbox.models import DirectoryUser, Person
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common.errors import Conflict, validated
from inbox.services.directory import addresses, groups


def save(user: DirectoryUser, full_name: str, *, actor: str) -> None:
    """Only what the provider changed is applied, so an account that an admin disabled stays so."""
    if DirectoryUser.objects.filter(name=user.name).exclude(pk=user.pk).exists():
        raise Conflict(f"Another user has the userName {user.name!r}.")
    before = DirectoryUser.objects.filter(pk=user.pk).first() or DirectoryUser()
    if _is_someone_else(user, before):
        user.person = None
        user.save()
        groups.remove_from_all(user, actor=actor)

    has_returned = user.active and not before.active
    if user.person is None:
        user.person = _person_for(user, full_name, actor) if user.email else None
    elif user.email and (user.email != before.email or has_returned):
        _follow_address(user, user.person, actor)
    user.save()

    if person := user.person:
        if not user.active:
            people.disable(person, actor=actor)
        given = {"name": full_name or person.name, "enabled": has_returned or None}
        people.save(validated(PersonEntry, {"email": person.email, **given}), actor=actor)
    if user.person_id != before.person_id:
        groups.update_teams(groups.of(user), actor=actor)


def delete(user: DirectoryUser, *, actor: str) -> None:
    """The person stays, disabled, since answers and the audit trail name them."""
    if user.person:
        people.disable(user.person, actor=actor)
    groups.remove_from_all(user, actor=actor)
    user.delete()


def _is_someone_else(user: DirectoryUser, before: DirectoryUser) -> bool:
    """Okta never deletes, so it offers a leaver's entry to whoever next has their user name."""
    return not before.active and before.external_id not in ("", user.external_id)


def _person_for(user: DirectoryUser, full_name: str, actor: str) -> Person:
    holder = Person.objects.with_address("email", user.email)
    if holder and holder.is_active:
        if DirectoryUser.objects.filter(person=holder).exists():
            raise _taken(user.email)
        # From now on the provider says when they leave, and not the configuration file.
        Person.objects.filter(pk=holder.pk).update(from_config=False)
        return holder
    if holder:
        addresses.release(holder, actor=actor)
    entry = {"email": user.email, "name": full_name, "role": "member", "enabled": user.active}
    return people.add(validated(PersonEntry, entry), actor=actor)


def _follow_address(user: DirectoryUser, person: Person, actor: str) -> None:
    holder = Person.objects.with_address("email", user.email)
    # A leaver's address waits until they return, so that a clash cannot hold up their leaving.
    if holder == person or not user.active:
        return
    if holder and holder.is_active:
        raise _taken(user.email)
    if holder:
        addresses.release(holder, actor=actor)
    addresses.change(person, user.email, actor=actor)


def _taken(email: str) -> Conflict:
    return Conflict(f"Someone else who is enabled has the address {email}.")
