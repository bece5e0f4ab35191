import io
import json
import zipfile

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from evaluation.bundles.archives import write_archive
from evaluation.bundles.digests import Digest
from evaluation.core.errors import InputError
from evaluation.core.limits import DEFAULT_LIMITS
from evaluation.pipeline.bundle_check import check_bundle
from leaderboard.models import Artifact, Submission, Suite
from leaderboard.reviews import services as review_services
from tests.support.families import FAMILIES, add_pair
from tests.support.recounts import assert_all_agree, recount_from_rows
from tests.support.results import write_folder
from webbench_site.cli import main


def download(client, submission):
    return client.get(f"/submissions/{submission.pk}/bundle.zip").getvalue()


def unpack(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def forge(files, path, change):
    """With a manifest and a seal to match."""
    change(document := json.loads(files[path]))
    changed = files | {path: json.dumps(document).encode()}
    return b"".join(write_archive(each for each in changed.items() if not each[0].startswith("manifest")))


@pytest.fixture
def check(tmp_path):
    def check(content):
        (tmp_path / "b.zip").write_bytes(content)
        return check_bundle(tmp_path / "b.zip", DEFAULT_LIMITS)

    return check


@pytest.mark.parametrize("family", FAMILIES)
def test_every_road_gives_one_score_and_a_bundle_imports_as_the_same_suite(family, add, client, tmp_path):
    entry, _ = add_pair(family, add, tmp_path)
    assert_all_agree(lambda path: client.get(path).getvalue(), family, recount_from_rows, tmp_path)

    content = download(client, entry)
    again = add("Again", suite="elsewhere", files=unpack(content))
    assert (again.standing.summary, download(client, entry)) == (entry.standing.summary, content)
    assert (again.version.content_hash, again.version.scorer) == (entry.version.content_hash, entry.version.scorer)
    held = [
        set(
            Artifact.objects.filter(
                attempt__submission=each, kind__in=["image", "file", "network", "transcript"]
            ).values_list("sha256")
        )
        for each in (entry, again)
    ]
    assert held[0] == held[1]


def test_any_one_changed_byte_fails_and_is_located(add, client, check):
    content = download(client, add("A", "P"))
    for offset in [*range(0, len(content), 23), *range(len(content) - 175, len(content))]:
        altered = content[:offset] + bytes([content[offset] ^ (1 << offset % 8)]) + content[offset + 1 :]
        problems = check(altered).problems
        assert problems, offset
        assert offset > len(content) - 150 or f"at byte {offset:,}," in str(problems[0])


def test_an_unpacked_bundle_checks_and_each_altered_file_is_named(add, client, tmp_path):
    files = unpack(download(client, add("A", "P")))
    folder = write_folder(tmp_path / "wrapper" / "inner", files | {"__MACOSX/._x": b"x"})
    assert check_bundle(folder.parent, DEFAULT_LIMITS).problems == []
    for name, content in files.items():
        write_folder(folder, {name: content[:7] + bytes([content[7] ^ 1]) + content[8:]})
        (problem,) = map(str, check_bundle(folder, DEFAULT_LIMITS).problems)
        assert name in problem
        assert name.startswith("manifest") or "at byte 7," in problem
        write_folder(folder, {name: content})
    write_folder(folder, {"extra.txt": b"x"})
    (folder / "tasks.jsonl").unlink()
    assert [each.file for each in check_bundle(folder, DEFAULT_LIMITS).problems] == ["extra.txt", "tasks.jsonl"]


@given(st.binary(min_size=1, max_size=300), st.integers(0), st.integers(1, 255))
def test_a_digest_locates_one_changed_byte(content, place, flip):
    offset = place % len(content)
    altered = [content[:offset], bytes([content[offset] ^ flip]), content[offset + 1 :]]
    assert f"at byte {offset}," in Digest.of([content]).explain(Digest.of(altered))


def test_a_forgery_with_sound_hashes_fails_on_what_is_recomputed(add, client, check, tmp_path):
    files = unpack(download(client, add_pair("navigation", add, tmp_path)[1]))
    failed, passed = "attempts/1/0/attempt.json", {"status": "passed", "score": 1.0}
    for path, change, complaint in (
        ("bundle.webbench.json", lambda head: head["metrics"].update(score=1.0), '"metrics.score" is 1.0'),
        ("bundle.webbench.json", lambda head: head["suite"].update(trials=2), "content hash"),
        (failed, lambda record: record["outcome"].update(passed), "passed as its status"),
        (failed, lambda record: (record["outcome"].update(passed), record["verdict"].update(passed)), "evidence gives"),
    ):
        assert complaint in str(check(forge(files, path, change)).problems[0])


def test_an_override_is_counted_and_named_as_one(add, cast, check):
    entry = add("A", "F", "F")
    review_services.override_verdict(entry.attempts.first(), True, "It was right.", cast.staff.user)
    audit = check(content := download(cast.visitor, entry))
    assert (audit.problems, audit.counts["overridden"], audit.head.metrics["score"]) == ([], 1, 0.5)
    assert b"staff" not in b"".join(unpack(content).values())
    assert add("Again", suite="elsewhere", files=unpack(content)).standing.score == 0.5


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("hidden", ["references", "verdicts", "screenshots", "network", "screenshots network"])
def test_a_bundle_holds_nothing_that_its_reader_may_not_see(family, hidden, add, cast, check, tmp_path):
    entry = add_pair(family, add, tmp_path)[1]
    Suite.objects.update(**{f"{part}_audience": "staff" for part in hidden.split()})
    files, whole = (unpack(download(reader, entry)) for reader in (cast.visitor, cast.staff))
    audit = check(download(cast.visitor, entry))
    assert (audit.problems, audit.head.withheld, check(download(cast.staff, entry)).head.withheld) == (
        [],
        hidden.split(),
        [],
    )

    def read(name, found=files):
        return [json.loads(content) for path, content in found.items() if path.endswith(name)]

    records, evidence = read("attempt.json"), read("evidence.json")
    if hidden in ("references", "verdicts"):
        assert not any(each["reported"] for each in evidence)
        assert not any(each["verdict"] and (each["verdict"]["reason"] or each["verdict"]["checks"]) for each in records)
    if hidden == "references":
        assert b'"reference"' not in files["tasks.jsonl"]
        assert b'"reference"' in whole["tasks.jsonl"] or family == "reconstruction"
        assert not any(name.startswith("reference/") for each in records for name in each["images"])
        assert not any((each["reply"] or {}).get("expected") for each in evidence)
    if hidden == "verdicts":
        assert {each["outcome"]["status"] for each in records} <= {"hidden", "crashed"}
        assert (audit.head.breakdowns, {each["verdict"] for each in records}) == ({}, {None})
        assert not any(each["verification"] for each in evidence)
    if "screenshots" in hidden:
        assert {path[6:] for path in files if path.startswith("files/")} == {
            sha for each in records for sha in each["files"]
        }
    if "network" in hidden:
        assert not any(each["capture"] for each in evidence)
    if hidden == "screenshots network":
        assert not any(path.startswith("files/") or "transcript" in path for path in files)
        assert b"table of ash" not in b"".join(files.values())


def test_a_crafted_bundle_cannot_claim_an_outage_or_misdescribe_a_file(add, client, tmp_path):
    files, path = unpack(download(client, add_pair("fetch", add, tmp_path)[1])), "attempts/0/0/evidence.json"
    excused = unpack(forge(files, path, lambda evidence: evidence.update(outage="Not my fault")))
    assert add("Excused", suite="fetch", files=excused).standing.summary["unscored"] == 0
    lying = forge(
        files, path, lambda evidence: evidence["retrieval"]["calls"][0]["files"][0].update(signature="video/mp4")
    )
    with pytest.raises(InputError, match="otherwise than its bytes"):
        add("Liar", suite="fetch", files=unpack(lying))


def test_the_command_exits_with_1_on_an_altered_bundle(add, client, tmp_path):
    (path := tmp_path / "b.zip").write_bytes(content := download(client, add("A", "P", "F")))
    done = CliRunner().invoke(main, ["check", str(path)])
    assert (done.exit_code, "Recomputed alike: 2 verdicts" in done.stdout) == (0, True)
    path.write_bytes(content[:10] + b"x" + content[11:])
    done = CliRunner().invoke(main, ["check", str(path), "--json"])
    assert (done.exit_code, json.loads(done.stdout)["problems"]) == (
        1,
        ["b.zip: was altered at byte 10, counting from 0"],
    )


@pytest.mark.parametrize("status", ["failed", "crashed", "missing", "hidden"])
def test_an_impossible_verdict_is_refused(add, client, status):
    files = unpack(download(client, add("A", "F")))
    forged = forge(files, "attempts/0/0/attempt.json", lambda record: record["verdict"].update(status=status, score=1))
    with pytest.raises(InputError, match=f"cannot be {status}"):
        add("Forger", files=unpack(forged))


def test_a_rivals_bundle_is_refused_and_a_ceilings_stays_a_ceiling(make_suite, submit, add, cast):
    make_suite()
    entry = submit("Ours", "P", "P", publish=True)
    assert "by Blue" in submit("Mine", files=unpack(download(cast.visitor, entry)), team=cast.rival_team).error
    Submission.objects.update(is_ceiling=True)
    assert add("Again", suite="elsewhere", files=unpack(download(cast.visitor, entry))).is_ceiling


@pytest.mark.parametrize(("stated", "is_sound"), [(0.0, True), (0.5, False)])
def test_an_older_bundle_may_state_0_for_claims_that_are_unknown(add, client, check, stated, is_sound):
    files = unpack(download(client, add("A", "P")))

    def drop_claim(record):
        record["outcome"]["claimed_success"] = None

    def state(head):
        head.update(metrics={"score": 1.0, "self_reported": stated, "alignment": stated}, breakdowns={})

    files = unpack(forge(files, "attempts/0/0/attempt.json", drop_claim))
    problems = check(forge(files, "bundle.webbench.json", state)).problems
    assert (not any(problem.file == "bundle.webbench.json" for problem in problems)) == is_sound
