"""Which browser a call came from: its name, and the device that it is for push notices."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from inbox.models import Device, Person, clock
from inbox.services.accounts import sessions

# It outlasts the session, so that whoever signs in next is known to be at the same device.
_COOKIE = "askhuman_device"
_COOKIE_LIFETIME = timedelta(days=400)  # the most that browsers allow
# In order, since each browser also names those that it descends from.
_BROWSERS = {
    "Edg": "Edge",
    "Firefox": "Firefox",
    "FxiOS": "Firefox",
    "Chrome": "Chrome",
    "CriOS": "Chrome",
    "Safari": "Safari",
}
_SYSTEMS = ("iPhone", "iPad", "Android", "Windows", "Mac", "Linux")


def name(user_agent: str) -> str:
    browser = next((one for mark, one in _BROWSERS.items() if mark in user_agent), "A browser")
    system = next((one for one in _SYSTEMS if one in user_agent), None)
    return f"{browser} on {system}" if system else browser


def remember_device(response: HttpResponse, device: Device) -> None:
    response.set_cookie(
        _COOKIE,
        str(device.pk),
        max_age=_COOKIE_LIFETIME,
        path=settings.SESSION_COOKIE_PATH,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def remembered_device(http: HttpRequest) -> QuerySet[Device]:
    try:
        return Device.objects.filter(pk=UUID(http.COOKIES.get(_COOKIE, "")))
    except ValueError:
        return Device.objects.none()


def stop_notices(http: HttpRequest) -> None:
    _devices(http).delete()


def before_sign_in(http: HttpRequest, person: Person) -> None:
    """The old session ends here, though a second factor may yet hold up the new one."""
    _devices(http).exclude(person=person).delete()
    _devices(http).update(signed_in_until=clock.now())


def after_sign_in(http: HttpRequest, person: Person) -> None:
    remembered_device(http).filter(person=person).update(
        session=sessions.fingerprint(http.session.session_key),
        signed_in_until=http.session.get_expiry_date(),
    )


def _devices(http: HttpRequest) -> QuerySet[Device]:
    return remembered_device(http) | sessions.devices_of([http.session.session_key])
