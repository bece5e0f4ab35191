"""The real e2b package, against a stand-in for its service."""

import json

import pytest
from flask import Flask, request

from evaluation.browser.remote import read_token
from evaluation.network.wsgi import serve_app
from tests.support.installation import Installation

pytestmark = pytest.mark.no_database

KEY = "ark_dummy-service-key"


@pytest.fixture
def service(tmp_path):
    app, running = Flask(__name__), {}
    common = {
        "clientID": "c",
        "envdVersion": "0.2.0",
        "cpuCount": 1,
        "memoryMB": 1,
        "diskSizeMB": 1,
        "state": "running",
    }
    common |= {"startedAt": "2030-01-01T00:00:00Z", "endAt": "2030-01-01T10:00:00Z"}
    common |= {"pausedRetentionSeconds": None, "expiresAt": None}

    @app.before_request
    def check_key():
        return None if request.headers.get("X-API-Key") == KEY else ({"code": 401, "message": "No"}, 401)

    @app.post("/sandboxes")  # as Tencent documents it. From 2.51, e2b posts to /v2/sandboxes
    def create():
        if len(running) == 3:
            return {"code": 400, "message": f"{KEY} is over its quota"}, 400
        name = f"s{len(running)}"
        running[name] = common | {
            "sandboxID": name,
            "templateID": request.json["templateID"],
            "envdAccessToken": f"t+{name}",
        }
        return running[name], 201

    app.add_url_rule("/v2/sandboxes", "list", lambda: list(running.values()))

    @app.delete("/sandboxes/<name>")
    def stop(name):
        return ("", 204) if running.pop(name, None) else ({"code": 404, "message": "Gone"}, 404)

    with serve_app(app) as address:
        yield (
            Installation(
                tmp_path, E2B_API_URL=address, E2B_API_KEY=KEY, E2B_DOMAIN="", TC_REGION="ap-test", HOME=str(tmp_path)
            ),
            running,
        )


def test_sandboxes_are_created_listed_and_stopped_and_none_is_lost_when_the_service_refuses(service):
    user, running = service
    path = user.folder / "sandbox_list.json"
    refused = user.run("sandbox", "create", 4, "--template", "browser", "--file", path, exit_code=1)
    assert ("over its quota" in refused.stderr, KEY in refused.stderr, "t+s0" in refused.stdout) == (True, False, False)
    listed, host = json.loads(path.read_text()), "https://9000-s0.ap-test.tencentags.com"
    assert (len(listed), path.stat().st_mode & 0o77, running["s0"]["templateID"]) == (3, 0, "browser")
    assert listed[0] == {
        "id": "s0",
        "token": "t+s0",
        "cdp_url": f"{host}/cdp?access_token=t%2Bs0",
        "live_url": f"{host}/novnc/vnc_lite.html?access_token=t%2Bs0&path=websockify%3Faccess_token%3Dt%252Bs0",
    }
    assert read_token(listed[0]["cdp_url"]) == {"X-Access-Token": "t+s0"}

    del running["s1"]
    rows = json.loads(user.run("sandbox", "list", "--file", path, "--json").stdout)
    assert [(row["id"], row["running"]) for row in rows] == [("s0", True), ("s1", False), ("s2", True)]
    assert "s1 had stopped already" in user.run("sandbox", "stop", "--file", path).stdout
    assert (running, json.loads(path.read_text())) == ({}, [])
