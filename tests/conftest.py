import gc
import socket
import uuid
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import pytest
from django.core.cache import cache
from django.core.files.storage import default_storage, storages
from hypothesis import settings as hypothesis_settings

from tests.support import services
from tests.support.forms import soup
from tests.support.results import files_of, write_tasks, write_zip

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--one-case-each", action="store_true", help="run one case of each test, and none on real data")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The longest tests start first, so that no worker is left running one alone at the end."""
    if config.getoption("--one-case-each"):
        made_up = (item for item in items if "real_data" not in item.fixturenames)
        cases = [list(each) for _, each in groupby(made_up, lambda item: item.function)]
        items[:] = [each[number % len(each)] for number, each in enumerate(cases)]
    items.sort(key=lambda item: item.get_closest_marker("soak") is None)


def pytest_collection_finish():
    """Spare the garbage collector from scanning every imported module again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data" / "operator"
    if not folder.is_dir():
        pytest.skip("open-operator-evals' results are not in ../shared/data/operator")
    return folder


@pytest.fixture(scope="session", autouse=True)
def one_s3_client():
    """Each test's store would otherwise make its own, which takes longer than most tests."""
    if services.SHARED:
        type(storages["default"])._client = default_storage._client


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    """Each test starts with an empty store."""
    location = uuid.uuid4().hex if services.SHARED else tmp_path / "store"
    options = {**settings.STORAGES["default"]["OPTIONS"], "location": location}
    if services.SHARED:
        cache.clear()
    settings.STORAGES = {**settings.STORAGES, "default": {**settings.STORAGES["default"], "OPTIONS": options}}
    settings.SCRATCH_DIR = tmp_path / "scratch"
    settings.FRAME_CACHE_DIR = tmp_path / "frames"


@pytest.fixture
def stored_files(tmp_path):
    """The bytes of each file in the store or in scratch space, by name."""

    def walk(folder):
        with suppress(FileNotFoundError):
            folders, names = default_storage.listdir(folder)
            yield from (folder + name for name in names)
            yield from (name for inner in folders for name in walk(f"{folder}{inner}/"))

    def read(name):
        with default_storage.open(name) as file:
            return file.read()

    def list_files():
        scratch = {str(path): path.read_bytes() for path in (tmp_path / "scratch").rglob("*") if path.is_file()}
        return scratch | {name: read(name) for name in walk("")}

    return list_files


@pytest.fixture
def add(db, tmp_path):
    from tests.support.families import make_adder

    return make_adder(tmp_path)


@pytest.fixture
def open_page(client):
    def open_page(url, status=200):
        response = client.get(url)
        assert response.status_code == status
        return soup(response)

    return open_page


@pytest.fixture
def cast(db):
    from tests.support.cast import Cast

    return Cast()


@pytest.fixture
def submit(cast, tmp_path):
    """Submit made-up results for a team and, unless told not to, have them worked through."""
    from leaderboard.submissions.services.details import Details
    from leaderboard.submissions.services.uploads import Sender, submit_file
    from leaderboard.suites.selectors.versions import find_version
    from tests.support.cast import work

    def submit(agent, *rows, team=None, files=None, worked=True, **details):
        with write_zip(tmp_path / "results.zip", files or files_of(*rows)).open("rb") as file:
            sender = Sender(team or cast.team, find_version("shop"))
            submission, _ = submit_file(sender, Details.read(agent=agent, **details), "results.zip", file)
        if worked:
            work()
            submission.refresh_from_db()
        return submission

    return submit


@pytest.fixture
def make_suite(db, tmp_path):
    from evaluation.families.operator import OPERATOR
    from evaluation.files.tables import TextFile
    from leaderboard.suites.services import drafts, versions

    def make_suite(tasks=2, trials=1, scorer=None, **settings):
        read = OPERATOR.tasks.read(TextFile.read(write_tasks(tmp_path / "tasks.jsonl", tasks)))
        draft = versions.fill_draft(versions.create_suite("shop", OPERATOR, **settings), read, drafts.Cause("Made"))
        drafts.configure_draft(draft, trials, scorer)
        return versions.publish_version(draft)

    return make_suite


@pytest.fixture(scope="session")
def shop():
    """The practice shop's address."""
    from evaluation.network.wsgi import serve_app
    from evaluation.practice.shop.app import create_app

    with serve_app(create_app()) as address:
        yield address


@pytest.fixture
def traps():
    from tests.support.traps import serve_traps

    with serve_traps() as served:
        yield served


@pytest.fixture
def closed_port():
    """A port that refuses connections, held so that no other test's server can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def endpoint():
    from tests.support.endpoints import ScriptedModel

    with ScriptedModel().serve() as served:
        yield served


@pytest.fixture(scope="session")
def shared_data(real_data):
    return real_data.parent
