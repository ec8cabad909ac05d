"""Translates between SCIM resources and the directory's rows."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from pydantic import TypeAdapter, ValidationError
from scim2_models import Meta, Resource, ResourceType, ResponseParameters, SearchRequest
from scim2_models.path import Comparison, FilterNode, LogicalExpr, ValuePath
from scim2_server.storage import ScimStorage, SearchPage

from inbox.api.scim.schema import MAX_RESULTS, Group, Member, User
from inbox.models import DirectoryGroup, DirectoryUser, clock
from inbox.services.accounts.person_schema import Email
from inbox.services.common.errors import Invalid, NotFound
from inbox.services.directory import groups, users

Row = DirectoryUser | DirectoryGroup

_MAX_NAME_LENGTH = 256
_email: TypeAdapter[str] = TypeAdapter(Email)


class Directory(ScimStorage):
    """Writes run under the lock of `changes.applying`, so versions need no checking."""

    def __init__(self, actor: str, *, echoes_patch: bool) -> None:
        self._actor, self._echoes_patch = actor, echoes_patch

    def get(
        self,
        resource_type: ResourceType,
        resource_id: str,
        *,
        response_parameters: ResponseParameters[Any] | None = None,
    ) -> Resource[Any]:
        row = _row(resource_type, resource_id)
        return _resource(row, with_members=_shows_members(response_parameters))

    def search(
        self,
        resource_types: list[ResourceType],
        search_request: SearchRequest[Any],
        *,
        position: Any = None,
    ) -> SearchPage:
        start = search_request.start_index_0 or 0
        count = MAX_RESULTS if search_request.count is None else search_request.count
        total, page = 0, list[Row]()
        for resource_type in resource_types:
            found = _matching(resource_type, search_request)
            size = len(found) if isinstance(found, list) else found.count()
            first = min(size, max(0, start - total))
            page += found[first : first + count - len(page)]
            total += size
        with_members = _shows_members(search_request)
        return SearchPage(total, [_resource(row, with_members=with_members) for row in page])

    def create(self, resource_type: ResourceType, resource: Resource[Any]) -> Resource[Any]:
        return self._save(_rows(resource_type).model(), resource)

    def update(
        self,
        resource_type: ResourceType,
        resource: Resource[Any],
        *,
        expected_version: str | None = None,
    ) -> Resource[Any]:
        return self._save(_row(resource_type, resource.id), resource)

    def delete(
        self, resource_type: ResourceType, resource_id: str, *, expected_version: str | None = None
    ) -> None:
        row = _row(resource_type, resource_id)
        if isinstance(row, DirectoryUser):
            users.delete(row, actor=self._actor)
        else:
            groups.delete(row, actor=self._actor)

    def change_members(
        self, resource_type: ResourceType, resource_id: str, belongs: dict[str, bool]
    ) -> None:
        group = _row(resource_type, resource_id)
        assert isinstance(group, DirectoryGroup)
        joining = {_member_id(one) for one, is_in in belongs.items() if is_in}
        leaving = {pk for one, is_in in belongs.items() if not is_in and (pk := _as_id(one))}
        group.changed_at = clock.now()
        groups.save(group, joining, leaving, actor=self._actor)

    def get_patched(self, resource_type: ResourceType, resource_id: str) -> Resource[Any]:
        return _resource(_row(resource_type, resource_id), with_members=self._echoes_patch)

    def _save(self, row: Row, resource: Any) -> Resource[Any]:
        dumped = resource.model_dump(scim_ctx=None, mode="json", exclude_none=True, by_alias=True)
        row.attributes = {k: v for k, v in dumped.items() if k not in ("id", "meta", "members")}
        row.changed_at = clock.now()
        if resource.external_id:
            row.external_id = _checked("externalId", resource.external_id)
        if isinstance(row, DirectoryUser):
            row.name = _checked("userName", resource.user_name).lower()
            row.active = row.active if resource.active is None else resource.active
            row.email = _address_of(resource, is_leaving=not row.active)
            users.save(row, _full_name(resource), actor=self._actor)
        else:
            row.name = _checked("displayName", resource.display_name).lower()
            wanted = {_member_id(member.value) for member in resource.members or ()}
            stored = set(row.members.values_list("user", flat=True))
            groups.save(row, wanted - stored, stored - wanted, actor=self._actor)
        return _resource(row, with_members=True)


def _checked(attribute: str, value: str | None) -> str:
    if not value or not value.strip() or len(value) > _MAX_NAME_LENGTH or "\0" in value:
        raise Invalid(f"{attribute} must be text of 1 to {_MAX_NAME_LENGTH} characters.")
    return value


def _address_of(user: User, *, is_leaving: bool) -> str:
    """The primary address, else the one for work, else the first, else the userName."""
    given = sorted(user.emails or (), key=lambda one: (not one.primary, one.type != "work"))
    address = next((one.value for one in given if one.value), None)
    try:
        return _email.validate_python(address or user.user_name)
    except ValidationError:
        if address and not is_leaving:
            raise Invalid(f"emails: {address[:80]!r} is not an email address.") from None
        return ""


def _full_name(user: User) -> str:
    """The parts come first, since Okta leaves displayName as it was when they change."""
    parts = (user.name.given_name, user.name.family_name) if user.name else ()
    name = " ".join(filter(None, parts)) or user.display_name or (user.name and user.name.formatted)
    return (name or "")[:200]


def _as_id(text: str | None) -> UUID | None:
    try:
        return UUID(text or "")
    except ValueError:
        return None


def _member_id(value: str | None) -> UUID:
    if found := _as_id(value):
        return found
    raise Invalid(f"members: no user has the id {(value or '')[:80]!r}.")


def _rows(resource_type: ResourceType) -> QuerySet[Any]:
    if resource_type.name == "User":
        return DirectoryUser.objects.select_related("person").order_by("created_at", "pk")
    return DirectoryGroup.objects.order_by("created_at", "pk")


def _row(resource_type: ResourceType, resource_id: str | None) -> Row:
    row: Row | None = _rows(resource_type).filter(pk=_as_id(resource_id)).first()
    if row is None:
        raise NotFound(f"No {resource_type.name} has the id {(resource_id or '')[:80]!r}.")
    return row


def _resource(row: Row, *, with_members: bool) -> User | Group:
    resource: User | Group
    if isinstance(row, DirectoryUser):
        resource = User.model_validate(row.attributes)
        if resource.active is False and row.person and row.person.is_active:
            resource.active = True  # an admin enabled them, and the provider may undo that
    else:
        resource = Group.model_validate(row.attributes)
        if with_members:
            ids = row.members.order_by("pk").values_list("user", flat=True)
            resource.members = [Member(value=str(pk), ref=f"Users/{pk}") for pk in ids]
    resource.id = str(row.pk)
    resource.meta = Meta(
        resource_type=type(resource).__name__, created=row.created_at, last_modified=row.changed_at
    )
    return resource


def _shows_members(parameters: ResponseParameters[Any] | None) -> bool:
    excluded = parameters.excluded_attributes if parameters else None
    return "members" not in (str(path).lower() for path in excluded or ())


def _matching(resource_type: ResourceType, search: SearchRequest[Any]) -> QuerySet[Any] | list[Row]:
    """Indexes narrow the rows down, and the library then decides which of them match."""
    rows = _rows(resource_type)
    if search.filter is None:
        return rows
    root = search.filter.ast
    conditions = list(_conditions(root, resource_type))
    for condition in conditions:
        rows = rows.filter(condition)
    terms = root.terms if isinstance(root, LogicalExpr) else (root,)
    is_flat = all(isinstance(term, Comparison) for term in terms)
    if resource_type.name == "Group" and is_flat and len(conditions) == len(terms):
        return rows  # the indexes have decided, so no members need be loaded
    with_members = "members" in search.filter.lower()
    return [row for row in rows if search.filter.match(_resource(row, with_members=with_members))]


def _conditions(node: FilterNode, resource_type: ResourceType) -> Iterator[Q]:
    if isinstance(node, LogicalExpr) and node.op == "and":
        for term in node.terms:
            yield from _conditions(term, resource_type)
    if isinstance(node, ValuePath) and str(node.attr_path).lower() == "emails":
        yield from _conditions(node.val_filter, resource_type)
    if not (isinstance(node, Comparison) and node.op == "eq" and isinstance(node.value, str)):
        return
    value = node.value.replace("\0", "")
    match resource_type.name, str(node.attr_path).lower():
        case ("User", "username") | ("Group", "displayname"):
            yield Q(name=value.lower())
        case _, "externalid":
            yield Q(external_id=value)
        case _, "id":
            yield Q(pk=_as_id(value))
        case "Group", "members" | "members.value":
            yield Q(members__user=_as_id(value))
        case "User", "emails" | "emails.value" | "value" if value.isascii():
            yield Q(attributes__icontains=value)
