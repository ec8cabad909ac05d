"""An identity provider's side of SCIM."""

from tests.support.callers import Caller, body_of

CORE = "urn:ietf:params:scim:schemas:core:2.0"


class Provider(Caller):
    def try_add(self, address, **more):
        user = {"userName": address, "emails": [{"value": address, "type": "work"}], **more}
        return self.post("/scim/v2/Users", json={"schemas": [f"{CORE}:User"], **user})

    def add(self, address, **more):
        return "Users/" + body_of(self.try_add(address, **more), 201)["id"]

    def try_group(self, name, *users):
        group = {"displayName": name, "members": members(*users)}
        return self.post("/scim/v2/Groups", json={"schemas": [f"{CORE}:Group"], **group})

    def group(self, name, *users):
        return "Groups/" + body_of(self.try_group(name, *users), 201)["id"]

    def try_change(self, path, *operations):
        schemas = ["urn:ietf:params:scim:api:messages:2.0:PatchOp"]
        return self.patch(f"/scim/v2/{path}", json={"schemas": schemas, "Operations": operations})

    def change(self, path, *operations):
        response = self.try_change(path, *operations)
        assert response.is_success, response.text

    def remove(self, path):
        assert self.delete(f"/scim/v2/{path}").status_code == 204

    def find(self, kind, text):
        found = body_of(self.get(f"/scim/v2/{kind}", params={"filter": text}))
        return [f"{kind}/{one['id']}" for one in found.get("Resources", [])]


def members(*users):
    return [{"value": user.removeprefix("Users/")} for user in users]
