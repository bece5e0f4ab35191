"""Writes the practice shop as a Harbor task, with three candidates. Each site is a full copy that needs only Flask."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evaluation.files.writing import encode_json
from evaluation.practice.suites.reconstruction_cases import CASES, SCRIPTS

TASK_ID = "practice-shop"
CANDIDATES = {
    "faithful": ("Faithful copy", "The shop, unchanged"),
    "restyled": ("Restyled", "The shop with other colours, type and spacing"),
    "stateless": ("Keeps no state", "A shop that looks right and remembers nothing"),
}

_SHOP = Path(__file__).parents[1] / "shop"
_MODULES = ("__init__", "app", "articles", "fetch_pages", "products", "server", "state")
_COMPILE = """#!/bin/sh
PYTHON=${PYTHON:-python3}
printf '#!/bin/sh\\ncd "$(dirname "$0")" && exec "%s" -m evaluation.practice.shop.server\\n' "$PYTHON" >executable
chmod +x executable
"$PYTHON" -m compileall -q evaluation
"""
_RESTYLING = """
:root { --paper: #f1f5fb; --line: #d3dcea; --green: #5a34a8; }
h1, h2, .logo, .price { font-family: system-ui, sans-serif; font-weight: 700; }
main { max-width: 1080px; padding-top: 44px; }
"""
_TASK = f"""schema_version = "1.4"

[task]
name = "webbench/{TASK_ID}"
description = "Rebuild the practice shop"

[metadata]
one_driver = true
reuse_reference = true
"""
_INSTRUCTION = "Rebuild the Larch & Linen shop: its pages, its API, its cart and sign-in, and its members' club.\n"


def _write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(0o755 if path.suffix == ".sh" else 0o644)


def _write_site(root: Path, variant: str = "faithful") -> None:
    package = root / "evaluation/practice/shop"
    for folder in ("static", "templates"):
        shutil.copytree(_SHOP / folder, package / folder, dirs_exist_ok=True)
    for name in _MODULES:
        shutil.copyfile(
            _SHOP / f"{'stateless' if (variant, name) == ('stateless', 'state') else name}.py",
            package / f"{name}.py",
        )
    if variant == "restyled":
        _write(package / "static/shop.css", (package / "static/shop.css").read_text() + _RESTYLING)
    _write(root / "evaluation/__init__.py", "")
    _write(root / "evaluation/practice/__init__.py", "")
    _write(root / "compile.sh", _COMPILE)
    _write(root / "README.md", "Run compile.sh, then executable. It needs Python with Flask.\n")


def _list_entries() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each entry of the task's fixture files, with the key of the list that it belongs in."""
    for level, cases in CASES.items():
        place = {"tier": "T1", "kind": "http"} if level == "T1" else {"tier": "T2", "level": level, "kind": "journey"}
        for name, (actions, observations, checkpoint) in cases.items():
            named = [{"id": f"{number}-{each['kind']}", **each} for number, each in enumerate(observations, start=1)]
            yield "tasks", {"id": name, "actions": actions, "observations": named}
            yield "cases", {"id": name, **place, "task_id": name, "visual_checkpoint_ids": [name] if checkpoint else []}
            if checkpoint:
                yield "checkpoints", {"id": name, **checkpoint}
    for name, command in SCRIPTS.items():
        yield "checks", {"id": name, "runner": "check.sh", "arguments": [command]}
        yield "cases", {"id": name, "tier": "T3", "kind": "cicd", "cicd_check_id": name}


def write_rebuilds(folder: Path) -> Path:
    """Write the task and its candidates under `folder`, and return the task's folder.

    Each candidate gets a folder, and a TOML file through which a site's workers find it.
    """
    task = folder / "tasks" / TASK_ID
    entries = list(_list_entries())
    files = {"cases": "case-manifest", "tasks": "task-suite", "checkpoints": "visual-suite", "checks": "cicd-suite"}
    for key, name in files.items():
        listed = [entry for kind, entry in entries if kind == key]
        _write(task / f"tests/fixtures/{name}.json", encode_json({"site_id": TASK_ID, key: listed}))
    _write(task / "tests/fixtures/check.sh", '#!/bin/sh\ncd "$WEBSITEBENCH_CANDIDATE_ROOT" && exec sh -xc "$1"\n')
    _write(
        task / "tests/fixtures/swatch.svg",
        '<svg xmlns="http://www.w3.org/2000/svg"><rect width="9" height="9"/></svg>\n',
    )
    _write(task / "instruction.md", _INSTRUCTION)
    _write_site(task / "tests/oracle-runtime")
    for variant, (_, description) in CANDIDATES.items():
        _write_site(folder / variant / TASK_ID, variant)
        _write(folder / f"{variant}.toml", f'description = "{description}"\ntasks = "tasks"\nsites = "{variant}"\n')
    _write(task / "task.toml", _TASK)
    return task
