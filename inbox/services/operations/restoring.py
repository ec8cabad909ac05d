"""Makes a restored backup safe to run.

The backup knows nothing of what happened after it was taken: an approval in it may since have
been spent, a request answered, a key revoked, a person disabled and a password changed.
"""

from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.db import transaction

from inbox.models import (
    CallNote,
    Device,
    EventType,
    Installation,
    Key,
    Person,
    Request,
    SignInLink,
    clock,
)
from inbox.services.audit_chain import sealing
from inbox.services.common import audit
from inbox.services.lifecycle import grants, settling

_REASON = "The service was restored from a backup; ask again."


@transaction.atomic
def make_safe(*, actor: str) -> tuple[int, int]:
    """Gives how many approvals were voided, and how many open requests were cancelled."""
    unspent = Request.objects.filter(
        response__approved=True, action_hash__isnull=False, redeemed_at=None
    ).count()
    Installation.objects.update(restored_at=clock.now())
    sealing.skip_ahead()
    grants.revoke_all(actor=actor, because="The service was restored from a backup.")
    cancellation = {"by": "system", "reason": _REASON}
    cancelled = 0
    for request_id in list(Request.objects.open().values_list("pk", flat=True)):
        request = settling.current(request_id)
        if settling.settle(request, "cancelled", cancellation=cancellation):
            audit.record(EventType.REQUEST_CANCELLED, actor, request, **cancellation)
            cancelled += 1
    Key.objects.filter(revoked_at=None).update(suspended_at=clock.now())
    Person.objects.real().update(suspended_at=clock.now())
    SignInLink.objects.all().delete()
    CallNote.objects.all().delete()  # each lets a half-done call go on
    Session.objects.all().delete()
    Device.objects.all().delete()  # one may since have been lost, and removed
    Authenticator.objects.filter(type=Authenticator.Type.RECOVERY_CODES).delete()  # may be spent
    audit.record(EventType.INSTALLATION_RESTORED, actor, voided=unspent, cancelled=cancelled)
    return unspent, cancelled
