import pytest

from tests.support.releases import RELEASES, assert_opens_whole, unpack_release


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_an_earlier_releases_data_opens_whole(release, tmp_path):
    assert_opens_whole(*unpack_release(release, tmp_path))
