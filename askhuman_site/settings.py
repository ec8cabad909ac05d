"""One set of settings for every size. Only the environment differs."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from askhuman_site import environment

BASE_DIR = Path(__file__).resolve().parent.parent

REDIS_URL = environment.redis_url()
DATA_DIR = environment.data_dir(needed=not REDIS_URL)
PUBLIC_URL = environment.public_url()
RATE_LIMIT = environment.positive_integer("RATE_LIMIT", 6000)
# Set by the command that runs an embedded engine, whose socket also takes answers.
EMBEDDED = False
# Set by the engine to the path of the socket that it opens, where agents need no key.
TRUSTED_SOCKET = ""
METRICS_TOKEN = environment.text("METRICS_TOKEN")
SECRET_KEY = environment.secret_key(DATA_DIR)
SECRET_KEY_FALLBACKS = environment.text("OLD_SECRET_KEY").split()

DEBUG = False
# Nothing is built from the Host header, so any proxy may send any.
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = "askhuman_site.urls"
ASGI_APPLICATION = "askhuman_site.asgi.application"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "inbox",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.usersessions",
    "axes",
    "ninja",
]

MIDDLEWARE = [
    "inbox.web.ApiMiddleware",  # the rest is for pages only
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "inbox.pages.resubmits.ResubmitMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "axes.middleware.AxesMiddleware",
    "inbox.pages.errors.RefusalMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# Connections belong to the bounded pools in inbox.runtime.threads, which keep them open.
DATABASES = {"default": {**environment.database(DATA_DIR), "CONN_MAX_AGE": None}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

_REDIS_TIMEOUTS = {"socket_connect_timeout": 1, "socket_timeout": 2}
CELERY_BROKER_URL = REDIS_URL or "memory://"
CELERY_BROKER_TRANSPORT_OPTIONS = {**_REDIS_TIMEOUTS, "max_retries": 0}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CHANNEL_ERROR_RETRY = True  # a Redis that is full or read-only refuses commands
CELERY_TASK_DEFAULT_QUEUE = "askhuman"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
# It concerns no task of ours, but left off, it draws a long notice at each loss of Redis.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {
            "hosts": [{"address": REDIS_URL, "socket_connect_timeout": 1}],
            "prefix": f"askhuman.{environment.redis_database(REDIS_URL)}.",
        },
    }
    if REDIS_URL
    else {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 10_000}}
}

_public = urlsplit(PUBLIC_URL)
_https = _public.scheme == "https"
FORCE_SCRIPT_NAME = _public.path or None
STATIC_URL = f"{_public.path}/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True
# inbox.web caps each body before Django sees it.
DATA_UPLOAD_MAX_MEMORY_SIZE = None
FILE_UPLOAD_MAX_MEMORY_SIZE = 11 * 1024**2  # so that an attachment needs no writable disk
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # an agent's form may have long lists

AUTH_USER_MODEL = "inbox.Person"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator", "OPTIONS": options}
    for name, options in (("MinimumLength", {"min_length": 10}), ("CommonPassword", {}))
]
LOGIN_URL = "sign_in"
# Guesses are counted for each account. Behind a proxy, an address is either shared by everyone
# or taken from a header that the guesser writes. A lock stops only passwords, not sign-in links.
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS = ["axes.W006"]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_USERNAME_FORM_FIELD = "username"
AXES_LOCKOUT_CALLABLE = "inbox.pages.errors.locked_out"
LOGIN_REDIRECT_URL = "inbox"
ACCOUNT_ADAPTER = "inbox.pages.account.entering.AccountAdapter"
ACCOUNT_AUTHENTICATED_LOGIN_REDIRECTS = False
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_RATE_LIMITS = {"login_failed": "10/10m/key"}  # guesses at a person's second factor
MFA_ADAPTER = "inbox.pages.account.factors.MfaAdapter"
MFA_SUPPORTED_TYPES = ["webauthn", "totp", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
MFA_RATE_LIMITS = False  # they go by address
MFA_REAUTHENTICATION_REQUIRED = False  # `factors.after_signing_in_again` also covers single sign-on
MFA_RECOVERY_CODES_SHOW_ONCE = True
MFA_TOTP_ISSUER = "AskHuman"
MFA_TOTP_TOLERANCE = 1
SOCIALACCOUNT_ADAPTER = "inbox.pages.account.openid.SocialAdapter"
# allauth counts guesses and spent codes here, so every process must share it.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "askhuman_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
CSRF_FAILURE_VIEW = "inbox.pages.errors.csrf_failure"
SESSION_COOKIE_NAME = "askhuman_session"
CSRF_COOKIE_NAME = "askhuman_csrf"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = _public.path or "/"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
SECURE_SSL_REDIRECT = _https
SECURE_HSTS_SECONDS = 365 * 86400 if _https else 0
# These two would bind other hosts of the operator's domain, which are not ours to decide for.
SILENCED_SYSTEM_CHECKS += ["security.W005", "security.W021"]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if PUBLIC_URL else []
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "base-uri": ["'none'"],
        "connect-src": ["'self'"],
        "font-src": ["'self'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "img-src": ["'self'", "data:"],
        "manifest-src": ["'self'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
    }
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"redacted": {"()": "askhuman_site.logs.Formatter"}},
    "filters": {"repeats": {"()": "askhuman_site.logs.Repeats"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": "redacted",
            "filters": ["repeats"],
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "inbox": {"level": environment.log_level()},
    },
}
