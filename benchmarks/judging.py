"""Measures how the request filter's time grows, and how near judging comes to the ideal time on a slow endpoint.

python -m benchmarks.judging
"""

import io
import json
import math
import multiprocessing
import sys
import time
from multiprocessing.connection import Connection
from typing import Any

from flask import Flask, request
from PIL import Image

from evaluation.core.evidence import Evidence, ImageFile, Result, Screenshot, Step, Trajectory
from evaluation.core.tasks import Task
from evaluation.core.traffic import Capture, Request
from evaluation.llm.client import Endpoint
from evaluation.network.wsgi import serve_app
from evaluation.pipeline.attempts import prepare_evidence
from evaluation.scoring.judges.batch import JudgeBatch
from evaluation.scoring.judges.methods import ScoringInput
from evaluation.scoring.judges.naveval import NAVEVAL
from evaluation.scoring.judges.records import JudgeSettings
from evaluation.scoring.judges.traffic_filter import filter_requests

SITE = "https://www.shop.example.com"
ROUNDS = 9
MOST_TIMES_FOR_TENFOLD = 13
LATENCY_S = 2.0
PARALLEL = 32
ATTEMPTS = 320
MOST_TIMES_THE_IDEAL = 1.2


def make_requests(count: int) -> list[Request]:
    """Return distinct requests to the task's own site, so that the filter must clean and count every one."""
    body = {"query": "red lamp", "filters": {"in_stock": False, "price": [0, 100]}, "session": "x" * 40}
    return [
        Request(
            url=f"{SITE}/api/search?page={n}", method="POST", resource_type="xhr", body=json.dumps(body | {"page": n})
        )
        for n in range(count)
    ]


def time_filter(count: int, settings: JudgeSettings) -> float:
    requests = make_requests(count)
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        filter_requests(requests, SITE, [], settings)
        times.append(time.perf_counter() - began)
    return min(times)  # the others were disturbed


def serve_slowly(pipe: Connection) -> None:
    app = Flask(__name__)
    verdict = json.dumps({"details": [{"action": "a", "passed": True}], "all_passed": True})

    @app.post("/v1/chat/completions")
    def complete() -> Any:
        request.get_data()
        time.sleep(LATENCY_S)
        return {"choices": [{"message": {"content": verdict}}]}

    with serve_app(app) as url:
        pipe.send(url)
        pipe.recv()


def time_judging() -> float:
    """Time judging from evidence in memory to the last verdict.

    That covers redaction, the request filter, a screenshot, the model call and its parsing.
    """
    Image.effect_noise((640, 360), 20).resize((1280, 720), Image.Resampling.NEAREST).save(
        picture := io.BytesIO(), "PNG"
    )
    steps = [Step(url=SITE, screenshot=Screenshot(file="0.png", width=1280, height=720))] * 10
    evidence = Evidence(trajectory=Trajectory(steps=steps), capture=Capture(requests=make_requests(50)))
    images = {"0.png": ImageFile(picture.getvalue(), "image/png")}
    settings = JudgeSettings()
    tasks = (Task(id="t", instruction=f"Task {n}", start_url=SITE, facets={"protocol": "I"}) for n in range(ATTEMPTS))
    prepared = ((task, prepare_evidence(Result(task, 0, "", "", evidence, None, images))) for task in tasks)
    attempts = ((task.id, ScoringInput(task, each.evidence, each.read_image, settings)) for task, each in prepared)
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve_slowly, args=[theirs])
    server.start()
    batch = JudgeBatch(Endpoint((f"{ours.recv()}/v1",), "m"), parallel=PARALLEL)
    scores = list[float | None]()
    began = time.perf_counter()
    batch.judge_all(NAVEVAL, attempts, lambda _, judged: scores.append(judged.verdict.score))
    elapsed = time.perf_counter() - began
    ours.send("stop")
    server.join()
    assert scores == [1] * ATTEMPTS
    return elapsed


def main() -> int:
    missed = False
    for name, settings in {
        "no budget": JudgeSettings(filter_tokens=10**9),
        "no budget, upstream's rules": JudgeSettings(filter_tokens=10**9, upstream_filter=True),
        "the default budget": JudgeSettings(),
    }.items():
        small, large = time_filter(1000, settings), time_filter(10_000, settings)
        print(f"Filter, {name}: {small * 1000:.0f} ms for 1,000 requests, {large / small:.1f} times that for 10,000")
        missed |= large > MOST_TIMES_FOR_TENFOLD * small
    ratio = time_judging() / (math.ceil(ATTEMPTS / PARALLEL) * LATENCY_S)
    print(f"Judging {ATTEMPTS} attempts, {PARALLEL} at once, at {LATENCY_S} s a call: {ratio:.2f} times the ideal")
    return int(missed or ratio > MOST_TIMES_THE_IDEAL)


if __name__ == "__main__":
    sys.exit(main())
