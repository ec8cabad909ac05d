from typing import Any

from django import template
from django.template import RequestContext

from inbox.models import Role
from inbox.pages.account import browsers
from inbox.services.configuration import config, devices

register = template.Library()


@register.simple_tag(takes_context=True)
def push_state(context: RequestContext) -> dict[str, Any]:
    """What a page needs to turn push notices on in this browser."""
    person = context["user"]
    can_answer = not person.admin_token_id and person.role != Role.AUDITOR
    return {
        "is_offered": can_answer and config.current().push_channel.enabled,
        "key": devices.public_key(),
        "device": browsers.remembered_device(context.request).filter(person=person).first(),
    }
