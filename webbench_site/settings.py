"""Django's settings. Installations change them through WEBBENCH_* variables: see docs/configuration.md."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from evaluation.core.environment import CHECKOUT, IN_CHECKOUT, find_agents_file, find_data_dir, read_limits, read_number
from evaluation.core.errors import InputError
from evaluation.core.limits import MIB
from evaluation.network.guard import read_allowed
from webbench_site import backends

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel has templates/ and static/ inside this package.
ASSET_DIR = CHECKOUT if IN_CHECKOUT else PACKAGE_DIR


def load_secret_key(data_dir: Path) -> str:
    """Return the data folder's secret key, creating it on the first start."""
    path = data_dir / "secret-key"
    if not path.exists():
        # Linking a finished file means that two first starts agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


env = environ.Env()

DATA_DIR = find_data_dir()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
SCRATCH_DIR = DATA_DIR / "scratch"
FRAME_CACHE_DIR = DATA_DIR / "cache" / "frames"
DOWNLOAD_CACHE_DIR = DATA_DIR / "cache" / "downloads"
DOWNLOAD_CACHE_BYTES = read_number("WEBBENCH_DOWNLOAD_CACHE_MB", 4096) * MIB
PAGE_CACHE_BYTES = read_number("WEBBENCH_PAGE_CACHE_MB", 64, least=0) * MIB
SHARED_CACHE_S = read_number("WEBBENCH_SHARED_CACHE_SECONDS", 30, least=0)
LIMITS = read_limits()
MAX_UPLOAD_BYTES = read_number("WEBBENCH_MAX_UPLOAD_MB", 32 * 1024) * MIB
UPLOAD_PART_BYTES = 8 * MIB
MAX_CONNECTIONS = read_number("WEBBENCH_MAX_CONNECTIONS", 1000)
MAX_BUFFERED_BYTES = read_number("WEBBENCH_MAX_BUFFERED_MB", max(2 * MAX_UPLOAD_BYTES // MIB, 1024)) * MIB
IDLE_S = read_number("WEBBENCH_IDLE_SECONDS", 60)
LEASE_S = read_number("WEBBENCH_LEASE_SECONDS", 20)
ATTEMPT_S = read_number("WEBBENCH_ATTEMPT_SECONDS", 600)
SILENCE_S = read_number("WEBBENCH_SILENCE_SECONDS", 180)
HOST_LIMIT = read_number("WEBBENCH_HOST_LIMIT", 2)
AGENTS_FILE = find_agents_file()
ALLOWED_ADDRESSES = read_allowed(env.str("WEBBENCH_ALLOWED_ADDRESSES", default="").split(","))

DEBUG = env.bool("WEBBENCH_DEBUG", default=False)
SECRET_KEY = env.str("WEBBENCH_SECRET_KEY", default="") or load_secret_key(DATA_DIR)
SITE_URL = env.str("WEBBENCH_URL", default="").rstrip("/")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if SITE_URL:
    ALLOWED_HOSTS.append(urlsplit(SITE_URL).hostname or SITE_URL)
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SITE_URL.startswith("https://")
PROXY_COUNT = read_number("WEBBENCH_PROXY_COUNT", 0, least=0)
if PROXY_COUNT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE and PROXY_COUNT > 0
SECURE_HSTS_SECONDS = read_number("WEBBENCH_HSTS_SECONDS", 365 * 24 * 3600, least=0) if SECURE_SSL_REDIRECT else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
METRICS_TOKEN = env.str("WEBBENCH_METRICS_TOKEN", default="")

INSTALLED_APPS = [
    "leaderboard.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "django_filters",
    "knox",
    "simple_history",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "leaderboard",
]
MIDDLEWARE = [
    "webbench_site.monitoring.observe_requests",
    "leaderboard.web.middleware.admit_direct_requests",
    "django.middleware.security.SecurityMiddleware",
    "leaderboard.web.compression.Compress",
    "django.middleware.http.ConditionalGetMiddleware",
    "leaderboard.web.page_cache.PageCache",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "leaderboard.web.middleware.refuse_large_requests",
    "allauth.account.middleware.AccountMiddleware",
    "simple_history.middleware.HistoryRequestMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "leaderboard.web.repeats.ActOnce",
    "leaderboard.web.page_cache.OwnPageCache",
    "leaderboard.web.middleware.ExplainOutages",
]
CSRF_FAILURE_VIEW = "leaderboard.web.sessions.explain_csrf_failure"
ROOT_URLCONF = "webbench_site.urls"
WSGI_APPLICATION = "webbench_site.wsgi.application"
_TEMPLATE_LOADERS = [
    "django.template.loaders.filesystem.Loader",
    "django.template.loaders.app_directories.Loader",
    "leaderboard.viewers.rendering.Loader",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIR / "templates"],
        "OPTIONS": {
            "loaders": [("django.template.loaders.cached.Loader", _TEMPLATE_LOADERS)],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "leaderboard.accounts.adapter.describe_site",
                "leaderboard.branding.views.describe_branding",
                "leaderboard.notifications.views.count_unread",
            ],
            "builtins": [
                "django.templatetags.static",
                "leaderboard.templatetags.figures",
                "leaderboard.templatetags.filtering",
                "leaderboard.templatetags.sharing",
            ],
        },
    }
]

DATABASES = {"default": backends.configure_database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Stored files have no URL of their own: views serve them, after a permission check.
STORAGES = {
    "default": backends.configure_store(DATA_DIR),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSET_DIR / "static"]
WHITENOISE_USE_FINDERS = True

CELERY_APP = "webbench_site.celery.app"

BROKER = backends.configure_broker(DATA_DIR)
CACHES = {"default": backends.configure_cache()}

_EMAIL_URL = env.str("WEBBENCH_EMAIL_URL", default="") or "dummymail://"
CAN_SEND_MAIL = not _EMAIL_URL.startswith("dummymail:")
try:
    vars().update(env.email_url_config(_EMAIL_URL))
except (ImproperlyConfigured, ValueError):
    raise InputError("WEBBENCH_EMAIL_URL should be like smtp+tls://user:password@host:587") from None
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("WEBBENCH_EMAIL_FROM", default=f"webbench@{urlsplit(SITE_URL).hostname or 'localhost'}")

SIGNUP = env.str("WEBBENCH_SIGNUP", default="").lower() or "open"
if SIGNUP not in ("open", "invite", "closed"):
    raise InputError(f"WEBBENCH_SIGNUP should be open, invite or closed, not {SIGNUP!r}")
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "teams"
ACCOUNT_ADAPTER = "leaderboard.accounts.adapter.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*" if CAN_SEND_MAIL else "email", "password1*", "password2*"]
ACCOUNT_EMAIL_VERIFICATION = "optional" if CAN_SEND_MAIL else "none"
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Webbench] "
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = True  # so that a failure to mail a reset link does not show who has an account
ACCOUNT_RATE_LIMITS = {"test_endpoint": "20/m/user"}
ACCOUNT_SESSION_REMEMBER = True
ALLAUTH_TRUSTED_PROXY_COUNT = PROXY_COUNT
KNOX_TOKEN_MODEL = "knox.AuthToken"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF, "data:"],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "leaderboard.accounts.authentication.TeamTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PARSER_CLASSES": [
        "leaderboard.web.api.BoundedJsonParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "leaderboard.web.api.Paging",
    "EXCEPTION_HANDLER": "leaderboard.web.api.explain",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Webbench API",
    "DESCRIPTION": "Suites, rankings, submissions and every attempt's evidence. Rates and scores run from 0 to 1.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
}

USE_I18N = False
TIME_ZONE = "UTC"
LOG_FORMAT = env.str("WEBBENCH_LOG_FORMAT", default="").lower() or "plain"
if LOG_FORMAT not in ("plain", "json"):
    raise InputError(f"WEBBENCH_LOG_FORMAT should be plain or json, not {LOG_FORMAT!r}")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {name: {"()": f"webbench_site.logs.{name.title()}Formatter"} for name in ("plain", "json")},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR", "handlers": []},
        "leaderboard": {"level": "INFO"},
        # This logs a line for each request and job, which would flood a terminal.
        "webbench": {"level": "INFO" if LOG_FORMAT == "json" else "WARNING"},
    },
}
