"""Made-up navigation tasks, and results in WebRetriever's own layout."""

import io
import json

from PIL import Image

from evaluation.files.tables import TextFile
from evaluation.pipeline.detection import detect_tasks

SITE = "https://shop.example.com"


def picture(size=(640, 360), colour="white"):
    Image.new("RGB", size, colour).save(output := io.BytesIO(), "PNG")
    return output.getvalue()


def rows(count, **changes):
    rules = [{"kind": "url", "url": "/lamps"}, {"kind": "request", "url": "/list", "params": {"c": "lamps"}}]
    return [
        {"task_idx": n, "task_id": f"t{n}", "website": "shop.example.com", "task": f"List lamps {n}", "rules": rules}
        | changes
        for n in range(count)
    ]


def task_file(listed, name="tasks.json"):
    return TextFile(name, json.dumps(listed).encode())


def read_tasks(count, **changes):
    return detect_tasks(task_file(rows(count, **changes)))[1]


def files_of(*paths, ids=None, size=(640, 360), requests=None, **changes):
    """One attempt for each path, which ends there."""
    files = {}
    for n, path in enumerate(paths):
        task_id = ids[n] if ids else f"t{n}"
        result = {
            "task_idx": n,
            "task_id": task_id,
            "task": f"List lamps {n}",
            "website": SITE,
            "status": "SUCCESS",
            "actions": ["click(start_box='(160,90)')", "finished()"],
            "thoughts": ["Open them.", None],
            "history_resps": ["Thought: Open them.\nAction: click(start_box='(161,91)')", "Action: finished()"],
            "urls": [f"{SITE}/", f"{SITE}{path}"],
        } | changes
        request = {"timestamp": 1782900005.2, "url": f"https://api.shop.example.com/list?c={path[1:]}", "method": "GET"}
        folder = f"out/{n}_{task_id}"
        files[f"{folder}/result.json"] = json.dumps(result).encode()
        files[f"{folder}/capture.json"] = json.dumps({"all_requests": requests or [request]}).encode()
        files |= {f"{folder}/trajectory/{step}.png": picture(size) for step in range(len(result["actions"]))}
    return files
