import os

from celery import Celery

# Celery prefers these to its settings. They belong to some other application on this host.
for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
    os.environ.pop(f"CELERY_{name}", None)

# Django is set up already, and tasks hold no connection. Its fixup would run Django's checks,
# which end a worker that starts while the database is away.
app = Celery("askhuman", include=["inbox.tasks"], fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
