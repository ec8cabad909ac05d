"""The button that pauses or resumes an agent, for an admin or its owner."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from inbox.pages.guards import SignedInRequest, signed_in
from inbox.services.common.errors import Forbidden
from inbox.services.lifecycle import access, pausing


@require_POST
@signed_in
def switch(http: SignedInRequest, agent_id: int) -> HttpResponse:
    person = http.user
    agent = get_object_or_404(access.agents_run_by(person), pk=agent_id)
    if http.POST.get("do") != "resume":
        pausing.pause(agent, actor=person.email)
        messages.success(http, f"Paused {agent.name}. It can ask and redeem nothing.")
    elif access.may_resume(agent, person):
        pausing.resume(agent, actor=person.email)
        messages.success(http, f"Resumed {agent.name}.")
    else:
        raise Forbidden(f"{agent.paused_by} paused this agent, so they or an admin must resume it.")
    page = http.POST.get("next", "")
    is_ours = page.startswith("/") and url_has_allowed_host_and_scheme(page, allowed_hosts=None)
    return redirect(page if is_ours else "inbox")
