"""Made-up results in the operator layout."""

import io
import json
import tarfile
import zipfile

from PIL import Image

RESULT = "results_no_screenshot.json"
COLOURS = ["white", "red", "lime", "blue", "yellow", "magenta", "cyan"]
TRACEBACK = 'Task failed Traceback (most recent call last):\n  File "run.py", line 1\nTimeoutError: 360.0\n'


def browser_use_reply(goal="Open the list.", action=None):
    arguments = {
        "current_state": {"evaluation_previous_goal": "Fine.", "memory": "Started.", "next_goal": goal},
        "action": [action or {"click_element": {"index": 9}}],
    }
    return {"tool_calls": [{"function": {"name": "AgentOutput", "arguments": json.dumps(arguments)}}]}


def notte_reply():
    output = {"state": {"page_summary": "A shop.", "next_goal": "Buy."}, "actions": [{"click": {"id": "B3"}}]}
    return {"role": "assistant", "content": json.dumps(output), "tool_calls": None}


def convergence_reply():
    return {
        "content": "<observation>A search box.</observation>\n<thinking>Type the query.</thinking>",
        "tool_calls": [{"function": {"name": "type", "arguments": '{"entries": [{"mark_id": 2}], "submit": true}'}}],
    }


def step(reply=None, url="https://shop.example/", duration=2.0, sent=None):
    call = {
        "input_tokens": 100,
        "output_tokens": 10,
        "messages_in": sent or [{"type": "system", "content": "You browse."}, {"type": "human", "content": "Go."}],
        "message_out": reply or browser_use_reply(),
        "pretty_out": "",
    }
    return {"url": url, "duration_in_s": duration, "llm_calls": [call]}


def task_row(number):
    site = "Shop" if number % 2 == 0 else "Town News"
    return {
        "id": f"webvoyager--{site}--{number}",
        "question": f"Find item {number}.",
        "url": "https://shop.example/",
        "answer": f"Reference {number}",
        "website_name": site,
    }


def result(number=0, trial=0, code="P", **changes):
    """P passes; F fails and says so; L fails and claims success; U claims success to an unsure judge;
    C crashes; N was never judged."""
    verdict = {"P": "success", "F": "failure", "L": "failure", "U": "unknown"}.get(code)
    document = {
        "success": code in "PLUN",
        "run_id": trial,
        "eval": {"eval": verdict, "reason": f"Judged a {verdict}."} if verdict else None,
        "duration_in_s": 10.0 + trial,
        "agent_answer": f"Answer {number}.{trial}",
        "task": task_row(number),
        "steps": [step(), step(), step()],
        "logs": {},
    }
    if code == "C":
        document |= {"duration_in_s": -1, "agent_answer": TRACEBACK, "steps": [], "total_input_tokens": 0}
    return document | changes


def recording(frames=4, size=(64, 48)):
    images = [Image.new("RGB", size, COLOURS[frame % len(COLOURS)]) for frame in range(frames)]
    buffer = io.BytesIO()
    images[0].save(buffer, "WEBP", save_all=True, append_images=images[1:], lossless=True)
    return buffer.getvalue()


RECORDING = recording()


def files_of(*rows, **changes):
    """A string of codes for each task, a letter for each trial. A dash is a missing attempt."""
    files = {}
    for number, row in enumerate(rows):
        for trial, code in enumerate(row):
            if code != "-":
                folder = f"Agent/1700000000/task {number}/{trial}"
                files[f"{folder}/{RESULT}"] = json.dumps(result(number, trial, code, **changes), indent=1).encode()
                files[f"{folder}/summary.webp"] = b"" if code == "C" else RECORDING
    return files


def write_folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name) if isinstance(name, str) else name  # with no date, so it is repeatable
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return path


def write_tar(path, files, mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def write_tasks(path, count):
    path.write_text("".join(json.dumps(task_row(number)) + "\n" for number in range(count)))
    return path
