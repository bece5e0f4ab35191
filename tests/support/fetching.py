"""Made-up fetch tasks, responses and suites in upstream's form."""

import hashlib
import json

from evaluation.families.fetch.acceptance.assessment import assess
from evaluation.families.fetch.acceptance.loading import load_rules
from evaluation.families.fetch.tasks import read_tasks
from evaluation.files.tables import TextFile
from evaluation.kinds.fetch import Call

URL = "https://example.test/page"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(40))
FERRY = "The ferry leaves the north pier every twenty minutes during summer."
BICYCLES = "Bicycles travel free, while dogs must stay on the lower deck."


def judge(rules, text, **call):
    return assess(load_rules({"url": URL, **rules}), Call(text=text, **call))


def facts(*texts, **rest):
    return {"required_facts": [{"id": f"f{n}", "alternatives": [text]} for n, text in enumerate(texts)], **rest}


def body(*texts, **changes):
    regions = [{"id": f"r{n}", "text": text} for n, text in enumerate(texts)]
    shares = {"minimum_coverage": 0.8, "minimum_floor": 0.6, "minimum_region_passes": max(1, len(texts) - 1)}
    unit = {"version": 3, "unit": "region_compact_hexagram_recall"}
    return {"body_requirements": unit | shares | {"regions": regions} | changes}


def contract(schema, minimum, *anchors, **rest):
    listed = [each if isinstance(each, dict) else {"id": each, "alternatives": [each]} for each in anchors]
    given = {"version": 1, "schema": schema, "minimum_records": minimum, "stable_text_anchors": listed, **rest}
    return {"acceptance_contract": given}


def case(task_id, **rules):
    return {"id": task_id, "name": f"The {task_id} page", "url": URL, "category": "test", "expected_any": [], **rules}


def as_lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def tasks_of(*cases):
    return read_tasks(TextFile("tasks.jsonl", as_lines(*cases)))


CASES = [
    case("tides", expected_any=["Tide table"], forbidden_any=["Access denied"]),
    case("ferry", track="dynamic", **body(FERRY)),
    case("chart", track="image", task_kind="file"),
]


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def write_suites(folder, suites, inputs=None, edit=lambda name, document: document):
    """A registry of these suites' public files, and their complete inputs apart. `edit` comes before hashing."""

    def write(path, document):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(edit(path.name, document), ensure_ascii=False, indent=2))
        return sha256(path.read_bytes())

    def publish(task):
        public = json.loads(json.dumps({key: task[key] for key in task if key != "ground_truth_main_content"}))
        for region in public.get("body_requirements", {}).get("regions", []):
            text = region.pop("text")
            region["text_binding"] = {"sha256": sha256(text.encode()), "chars": len(text)}
        return public

    def catalogue(task):
        definition = json.dumps(task, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
        reference = task.get("ground_truth_main_content")
        hashes = {
            "definition_sha256": sha256(definition.encode()),
            "reference_sha256": reference and sha256(reference.encode()),
        }
        return {key: task[key] for key in ("id", "name", "url", "category")} | hashes

    entries = []
    for name, cases in suites.items():
        named, own = {"schema_version": 1, "id": f"{name}-data"}, (inputs or folder.parent / "inputs") / name
        dataset = write(own / "dataset.json", named | {"name": "数据", "cases": cases})
        trees = {"sources": {"a/page.json": write(own / "sources/a/page.json", {"text": "A page"})}}
        bound = {"dataset": "dataset.json", "dataset_sha256": dataset}
        catalog = named | bound | {"kind": "frozen_dataset_catalog", "name": "数据", "case_count": len(cases)}
        files = {
            "dataset-catalog.json": write(
                folder / name / "dataset-catalog.json", catalog | {"cases": [*map(catalogue, cases)]}
            ),
            "tasks.json": write(folder / name / "tasks.json", named | {"cases": [*map(publish, cases)]}),
        }
        manifest = (
            named | bound | {"schema_version": 2, "kind": "frozen_reference_inputs", "catalog": "dataset-catalog.json"}
        )
        manifest |= {
            "catalog_sha256": files["dataset-catalog.json"],
            "files": {"dataset.json": dataset},
            "trees": trees,
        }
        files["source-inputs.json"] = write(folder / name / "source-inputs.json", manifest)
        entries.append({"id": name, "dataset_id": named["id"], "case_count": len(cases), "files": files})
    write(folder / "registry.json", {"schema_version": 1, "suites": entries})
    return folder
