"""Gives open requests what only their audit trail knew: hand-overs, and approvers' comments."""

from django.db import migrations


def fill(apps, schema_editor):
    events, assignments, all_votes = (
        apps.get_model("inbox", name).objects for name in ("Event", "Assignment", "Vote")
    )
    trail = events.filter(request__settled_at=None).order_by("pk")
    for event in trail.filter(type="request.voted").exclude(request=None):
        if (comment := event.detail["answer"]) != "Approve":
            votes = all_votes.filter(request=event.request_id, person__email=event.actor)
            votes.update(comment=comment)
    latest = {one.request_id: one for one in trail.filter(type="request.handed_over")}
    for request_id, event in latest.items():
        steps_before = trail.filter(request=request_id, type="request.escalated", pk__lt=event.pk)
        holder = assignments.filter(request=request_id, person__email=event.detail["to"])
        holder.update(reason="handed", step=steps_before.count())


class Migration(migrations.Migration):
    dependencies = [("inbox", "0009_routing_and_queues")]
    operations = [migrations.RunPython(fill)]
