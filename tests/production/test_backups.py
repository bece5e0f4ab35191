import gzip
import json

import pytest

from tests.support.installation import Installation
from tests.support.releases import RELEASES, assert_opens_whole, unpack_release


def read_rows(backup):
    """Less the tables that a migration or a backup itself can add to."""
    path, tables = backup / json.loads((backup / "backup.json").read_text())["database"], {}
    for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
        if isinstance(row, dict):
            rows = tables[row["table"]] = []
        rows.append(row)
    return {name: rows for name, rows in tables.items() if name not in ("django_content_type", "auth_permission")}


def test_a_backup_of_sqlite_restores_whole_on_either_stack(stack, tmp_path):
    first, expected = unpack_release(RELEASES[-1], tmp_path)
    first.run("backup", tmp_path / "one")
    (tmp_path / "second").mkdir()
    second = Installation(tmp_path / "second", stack[0])
    second.run("suite", "list")  # a first start leaves empty tables
    second.run("restore", tmp_path / "one")
    assert "in use" in second.run("restore", tmp_path / "one", exit_code=1).stderr

    rows = read_rows(tmp_path / "one")
    second.run("backup", tmp_path / "one")  # it counts as the same database
    assert read_rows(tmp_path / "one") == rows
    assert_opens_whole(second, expected)
    second.manage("""
        import pytest
        from django.db import IntegrityError
        from leaderboard.models import Team, Verdict
        Team.objects.create(slug="new", name="New")
        with pytest.raises(IntegrityError):
            Verdict.objects.update(score=1)
    """)


@pytest.mark.slow
def test_a_damaged_backup_restores_nothing_and_a_repeat_mends_it(tmp_path):
    site, _ = unpack_release(RELEASES[-1], tmp_path)
    (site.data_dir / "candidates").mkdir()
    (site.data_dir / "candidates" / "link").symlink_to("elsewhere")
    site.run("backup", backup := tmp_path / "backup")
    (tmp_path / "new").mkdir()
    new, blob = Installation(tmp_path / "new", None), next(backup.glob("files/blobs/*/*"))
    blob.write_bytes(b"other")
    assert blob.name in new.run("restore", backup, exit_code=1).stderr
    assert new.query("SELECT COUNT(*) FROM leaderboard_suite") == [(0,)]
    assert (
        "another secret key"
        in Installation(tmp_path / "new", None, WEBBENCH_SECRET_KEY="other").run("backup", backup, exit_code=1).stderr
    )

    (stray := blob.with_name(blob.parent.name + "0" * 62)).write_bytes(b"of an earlier backup")
    site.run("backup", backup)
    assert (stray.exists(), backup.stat().st_mode & 0o077) == (False, 0)
    new.query("CREATE TABLE invoices (id INTEGER)")
    assert "invoices" in new.run("restore", backup, exit_code=1).stderr
    new.query("DROP TABLE invoices")
    new.run("restore", backup)
    assert (new.data_dir / "candidates" / "link").is_symlink()
    assert "neither empty nor a backup" in site.run("backup", tmp_path, exit_code=1).stderr
    assert "no installation here" in Installation(stray.parent, None).run("backup", backup, exit_code=1).stderr
