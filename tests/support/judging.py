import json


def findings(passed=True, **cited):
    detail = {"action": "Open the lamps", "reason": "The list was asked for.", "passed": passed, **cited}
    return json.dumps(
        {"details": [detail], "reasoning": "So it is.", "all_passed": passed, "score": 0.9 if passed else 0.2}
    )


def read_evidence(body):
    """The quoted data of a call to a judge."""
    content = body["messages"][1]["content"]
    return json.loads(content if isinstance(content, str) else content[0]["text"])


def completion(content, finish_reason="stop", **message):
    return {"choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}]}, 200
