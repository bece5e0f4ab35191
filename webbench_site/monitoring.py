"""Logs each request, and serves Prometheus metrics. Job metrics come from the database, so workers need no port."""

import logging
import os
import time
from collections.abc import Iterator
from http import HTTPStatus

from django.conf import settings
from django.db.models import Count, Min, Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from leaderboard.jobs.selectors import list_due, live_workers
from leaderboard.models import Job, Submission
from leaderboard.models.jobs import QUEUES
from leaderboard.web.middleware import Responder

logger = logging.getLogger("webbench.requests")

_REQUESTS = Histogram(
    "webbench_request_seconds",
    "Time to a response's first byte.",
    ["route", "status"],
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10),
    registry=None,
)
_WATCHED_STATES = (Job.State.QUEUED, Job.State.RUNNING, Job.State.HELD, Job.State.FAILED)


def observe_requests(get_response: Responder) -> Responder:
    """Return middleware that times and logs each request.

    It records the route's name, since a URL can hold a secret.
    """

    def respond(request: HttpRequest) -> HttpResponse:
        began = time.monotonic()
        response = get_response(request)
        seconds = time.monotonic() - began
        status = response.status_code
        if status == HTTPStatus.CONTINUE:  # the request itself follows
            return response
        route = request.resolver_match.view_name if request.resolver_match else "other"
        _REQUESTS.labels(route, f"{status // 100}xx").observe(seconds)
        fields = {"method": request.method, "route": route, "status": status, "duration_ms": round(seconds * 1000, 1)}
        logger.info("%s %s %s", request.method, route, status, extra=fields)
        return response

    return respond


class _JobCollector(Collector):
    """Collects the gauges of jobs, workers and submissions from the database at each scrape."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        jobs = GaugeMetricFamily("webbench_jobs", "Jobs that are not over.", labels=["queue", "state"])
        waits = GaugeMetricFamily("webbench_queue_wait_seconds", "How long the oldest due job has.", labels=["queue"])
        slots = GaugeMetricFamily("webbench_worker_slots", "Jobs that live workers can run at once.", labels=["queue"])
        for queue, kinds in QUEUES.items():
            watched = Job.objects.filter(kind__in=kinds, state__in=_WATCHED_STATES)
            counts = dict(watched.values_list("state").annotate(Count("pk")))
            for state in _WATCHED_STATES:
                jobs.add_metric([queue, state], counts.get(state, 0))
            oldest = list_due(queue).aggregate(since=Min("run_after"))["since"]
            waits.add_metric([queue], (timezone.now() - oldest).total_seconds() if oldest else 0)
            slots.add_metric(
                [queue], live_workers().filter(queues__contains=queue).aggregate(n=Sum("concurrency"))["n"] or 0
            )
        submissions = GaugeMetricFamily("webbench_submissions", "Submissions.", labels=["state"])
        for state, count in Submission.objects.order_by().values_list("state").annotate(Count("pk")):
            submissions.add_metric([state], count)
        yield from (jobs, waits, slots, submissions)


@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    registry = CollectorRegistry()
    registry.register(_JobCollector())
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)
    else:
        registry.register(_REQUESTS)
    return HttpResponse(generate_latest(registry), CONTENT_TYPE_LATEST)
