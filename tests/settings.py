"""Settings for tests that run inside pytest's own process. Real servers get real settings."""

import os

for _name in [name for name in os.environ if name.startswith("ASKHUMAN_")]:
    del os.environ[_name]
# No test may find, and so use, the login of whoever runs it.
os.environ["XDG_STATE_HOME"] = f"{os.devnull}/state"

# conftest.py points this database at a throwaway store. Redis is named only so that no data
# directory is made; these tests do not use it.
_PLACEHOLDERS = {
    "ASKHUMAN_DATABASE_URL": "postgresql://postgres@127.0.0.1/postgres",
    "ASKHUMAN_REDIS_URL": "redis://127.0.0.1",
    "ASKHUMAN_SECRET_KEY": "a-secret-key-for-tests",
    "ASKHUMAN_PUBLIC_URL": "http://testserver",
}
os.environ.update(_PLACEHOLDERS)

from askhuman.datadir import DataDir  # noqa: E402
from askhuman_site import environment  # noqa: E402
from askhuman_site.settings import *  # noqa: E402, F403

for _name in _PLACEHOLDERS:
    del os.environ[_name]

if os.environ.get("TEST_STORE", "sqlite") == "sqlite":
    DATABASES = {"default": environment.database(DataDir())}
REDIS_URL = ""
CELERY_BROKER_URL = "memory://"
CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
WHITENOISE_AUTOREFRESH = True  # or each new test client would list every static file
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
