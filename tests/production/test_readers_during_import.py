import pytest

from tests.support.crowds import read_during_import
from tests.support.installation import Installation
from tests.support.sizes import choose_size


@pytest.mark.soak
def test_fifty_readers_during_an_import_see_no_error(stack, tmp_path):
    statuses, _ = read_during_import(Installation(tmp_path, stack[0]), tasks=choose_size(5, 30))
    assert (set(statuses), statuses[200] >= 100) == ({200}, True)
