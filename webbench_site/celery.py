"""The Celery app. The database owns job state, so messages are acknowledged early and results are not kept."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webbench_site.settings")

app = Celery("webbench", include=["leaderboard.jobs.worker"])
app.conf.update(
    settings.BROKER,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_publish_retry=False,  # a request should not wait for it, and the sweeper sends another
    worker_cancel_long_running_tasks_on_connection_loss=False,
    task_default_queue="scoring",
    accept_content=["json"],
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    worker_prefetch_multiplier=1,
    # Threads, because a fork would carry the sweeper's open SQLite connection into the child.
    worker_pool="threads",
)
