import os

from celery import Celery

# Celery prefers these to its settings. They belong to some other application on this host.
for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
    os.environ.pop(f"CELERY_{name}", None)

app = Celery("askhuman", include=["inbox.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
