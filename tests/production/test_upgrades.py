"""What an earlier release stored opens whole: its data folder, its backup and its bundles."""

import json
import zipfile

import pytest
from click.testing import CliRunner

from leaderboard.models import Submission
from tests.support.families import FAMILIES
from tests.support.installation import Installation
from tests.support.releases import BACKUPS, BUNDLES, RELEASES, assert_opens_whole, unpack, unpack_release
from webbench_site.cli import main


def run(*arguments):
    result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_an_earlier_releases_data_opens_whole(release, tmp_path):
    assert_opens_whole(*unpack_release(release, tmp_path))


@pytest.mark.parametrize("release", BACKUPS, ids=lambda path: path.name)
def test_an_earlier_releases_backup_restores_whole(release, tmp_path):
    site, expected = Installation(unpack(release, tmp_path), None), tmp_path / "expected.json"
    site.run("restore", tmp_path / "backup")
    assert_opens_whole(site, expected)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("release", BUNDLES, ids=lambda path: path.name)
def test_an_earlier_releases_bundles_pass_the_check_and_give_their_scores(release, family, db, tmp_path):
    bundles = sorted(unpack(release, tmp_path).glob(f"{family}-*.zip"))
    assert bundles
    for path in bundles:
        with zipfile.ZipFile(path) as archive:
            stated = json.loads(archive.read("bundle.webbench.json"))["metrics"]["score"]
        assert run("check", path, "--json")["problems"] == []
        assert run("score", path, "--json")["metrics"]["score"] == pytest.approx(stated), path.name
        imported = run("import", path, "--suite", path.stem, "--agent", "Again", "--json")
        assert Submission.objects.get(pk=imported["id"]).standing.score == pytest.approx(stated), path.name
