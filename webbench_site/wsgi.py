"""The site's WSGI application."""

import os

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from webbench_site.installation import loading_modules

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webbench_site.settings")
with loading_modules():
    application = get_wsgi_application()
    reverse("home")  # loads every view before gunicorn forks, rather than in each process's first request
