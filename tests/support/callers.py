"""An agent and an admin, calling the API of a real server or of Django in this process."""

import httpx
from django.test import Client


class _InProcess(httpx.BaseTransport):
    def handle_request(self, request):
        response = Client().generic(
            request.method,
            request.url.raw_path.decode(),
            request.read(),
            request.headers.get("Content-Type", "application/json"),
            headers={k: v for k, v in request.headers.items() if not k.startswith("content-")},
        )
        body = b"".join(response)
        return httpx.Response(response.status_code, headers=dict(response.headers), content=body)


def body_of(response, *statuses):
    assert response.status_code in (statuses or (200,)), response.text
    return response.json()


class Caller(httpx.Client):
    @classmethod
    def over_http(cls, url, key, name="", **options):
        headers = {"Authorization": f"Bearer {key}"}
        # Past its limit, httpx closes idle connections, even one just given to another thread.
        options.setdefault("limits", httpx.Limits(max_keepalive_connections=None))
        # No TLS on loopback, and loading the certificates is slow.
        caller = cls(base_url=url, headers=headers, timeout=60, verify=False, **options)
        caller.key, caller.name = key, name
        return caller

    @classmethod
    def in_process(cls, key, name=""):
        return cls.over_http("http://testserver", key, name, transport=_InProcess())


class Agent(Caller):
    def try_ask(self, question="Go ahead?", *, key=None, **fields):
        headers = {"Idempotency-Key": key} if key else {}
        return self.post("/v1/requests", json={"question": question, **fields}, headers=headers)

    def ask(self, question="Go ahead?", **fields):
        return body_of(self.try_ask(question, **fields), 200, 201)

    def ask_to_run(self, name, arguments, *, editable=False, schema=None, **fields):
        action = {"name": name, "arguments": arguments, "editable": editable, "schema": schema}
        return self.ask(f"Run {name}?", kind="approval", action=action, **fields)

    def read(self, request):
        return body_of(self.get(f"/v1/requests/{request['id']}"))

    def wait(self, request, seconds=50, **query):
        path = f"/v1/requests/{request['id']}/wait"
        return body_of(self.get(path, params={"seconds": seconds, **query}))

    def cancel(self, request):
        return self.post(f"/v1/requests/{request['id']}/cancel")

    def redeem(self, request, name, arguments, key=None):
        return self.post(
            f"/v1/requests/{request['id']}/redeem",
            json={"name": name, "arguments": arguments},
            headers={"Idempotency-Key": key} if key else {},
        )


class Admin(Caller):
    def try_answer(self, request, **reply):
        return self.post(f"/api/admin/requests/{request['id']}/answer", json=reply)

    def answer(self, request, **reply):
        return body_of(self.try_answer(request, **reply))

    def requests(self, **query):
        return body_of(self.get("/api/admin/requests", params=query))["items"]

    def events(self, request):
        return body_of(self.get(f"/api/admin/requests/{request['id']}/events"))["items"]

    def try_configure(self, **configuration):
        return self.put("/api/admin/config", json=configuration)

    def configure(self, **configuration):
        return body_of(self.try_configure(**configuration))
