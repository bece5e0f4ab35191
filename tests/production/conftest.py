import pytest

from tests.support import services


@pytest.fixture(scope="module")
def servers():
    with services.run_all() as started:
        yield started


@pytest.fixture(
    params=[pytest.param("embedded", marks=pytest.mark.slow), pytest.param("services", marks=pytest.mark.services)]
)
def stack(request):
    """The services' ports and servers, or nothing for the embedded stack."""
    return request.getfixturevalue("servers") if request.param == "services" else (None, {})
