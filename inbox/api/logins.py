"""What `askhuman login` and `askhuman logout` call."""

from django.http import HttpRequest, HttpResponse
from ninja import Router

from askhuman import wire
from inbox.services.accounts import keys, logins
from inbox.web import JsonResponse

router = Router()


class LoginCode(wire.Input):
    code: wire.Name
    secret: wire.Name


class Login(wire.Output):
    agent: str
    owner: str
    key: str


@router.post("/login", include_in_schema=False)
def log_in(request: HttpRequest, body: LoginCode) -> HttpResponse:
    agent, key = logins.exchange(body.code, body.secret)
    assert agent.owner
    return JsonResponse(Login(agent=agent.name, owner=agent.owner.email, key=key))


@router.post("/logout", include_in_schema=False)
def log_out(request: HttpRequest) -> HttpResponse:
    logins.end(keys.authenticate(request.headers.get("Authorization", "").removeprefix("Bearer ")))
    return JsonResponse(wire.Output())
