from django.urls import path

from inbox.pages import bulk, grants, lists, pane, pausing, resubmits, sign_in
from inbox.pages.account import devices

home = path("", lists.inbox, name="inbox")
urlpatterns = [
    path("requests/<uuid:request_id>", lists.inbox, name="request"),
    path("requests/<uuid:request_id>/pane", pane.fragment),
    path("requests/<uuid:request_id>/like", bulk.like),
    path("requests/<uuid:request_id>/snooze", pane.snooze, name="snooze"),
    path("requests/<uuid:request_id>/unmark", pane.unmark, name="unmark"),
    path("requests/<uuid:request_id>/read", pane.mark_read, name="mark_read"),
    path("requests/<uuid:request_id>/hand-over", pane.hand_over, name="hand_over"),
    path("requests/<uuid:request_id>/people", pane.suggest_people, name="hand_over_people"),
    path("requests/<uuid:request_id>/resend", pane.resend, name="resend"),
    path("requests/<uuid:request_id>/comment", pane.comment, name="comment"),
    path("grants", grants.index, name="grants"),
    path("grants/<uuid:grant_id>", grants.detail, name="grant"),
    path("grants/<uuid:grant_id>/revoke", grants.revoke, name="revoke_grant"),
    path("agents/<int:agent_id>/pause", pausing.switch, name="pause_agent"),
    path("notifications/read", pane.mark_all_read, name="mark_all_read"),
    path("submissions/outcome", resubmits.outcome, name="submission_outcome"),
    path("history", lists.history, name="history"),
    path("history/<uuid:request_id>", lists.history),
    path("setup/<token>", sign_in.set_up),
    path("sign-in", sign_in.sign_in, name="sign_in"),
    path("sign-in/<token>", sign_in.use_link),
    path("sign-out", sign_in.sign_out, name="sign_out"),
    path("account", sign_in.account, name="account"),
    path("account/devices", devices.page, name="devices"),
    path("account/devices/subscribe", devices.subscribe, name="subscribe"),
    path("account/devices/waiting", devices.still_waiting),
    path("service-worker.js", devices.service_worker, name="service_worker"),
]
