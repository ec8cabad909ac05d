"""Adds and removes single members without the library, which would build and compare them all.

It also compares a member's `$ref`, and so would not remove one that Entra names by `value` alone.
"""

from itertools import groupby
from typing import Any

from scim2_models import PatchOp, PatchOperation, Resource, ResourceType
from scim2_models.path import Comparison, ValuePath
from scim2_server.conditions import Conditions
from scim2_server.handler import ScimHandler

from inbox.api.scim.storage import Directory


class Handler(ScimHandler):
    storage: Directory

    def patch_resource(
        self,
        resource_type: ResourceType,
        resource_id: str,
        patch_op: "PatchOp[Any]",
        conditions: Conditions,
    ) -> Resource[Any]:
        if resource_type.name != "Group":
            return super().patch_resource(resource_type, resource_id, patch_op, conditions)
        for names_members, run in groupby(patch_op.operations or (), lambda one: bool(_named(one))):
            if names_members:
                belongs = {member: one.op == "add" for one in run for member in _named(one)}
                self.storage.change_members(resource_type, resource_id, belongs)
            else:
                rest = patch_op.model_copy(update={"operations": list(run)})
                super().patch_resource(resource_type, resource_id, rest, conditions)
        return self.storage.get_patched(resource_type, resource_id)


def _named(operation: "PatchOperation[Any]") -> list[str]:
    """The ids of the members that an operation adds or removes, if it does just that."""
    if operation.op == "replace" or not operation.path:
        return []
    if operation.path.lower() == "members" and operation.value:
        given = operation.value if isinstance(operation.value, list) else [operation.value]
        values = (one.get("value") if isinstance(one, dict) else one for one in given)
        return [str(getattr(value, "value", value)) for value in values]
    match operation.path.ast:
        case ValuePath(attr_path=path, val_filter=Comparison(op="eq") as test, sub_attr=None):
            names = (str(path).lower(), str(test.attr_path).lower())
            if operation.op == "remove" and names == ("members", "value"):
                return [str(test.value)]
    return []
