from dataclasses import replace

from evaluation.core.verdicts import Check
from leaderboard.visibility import FULL_ACCESS


def test_a_check_shows_a_scripts_value_only_to_those_who_may_see_pages_text():
    check = Check(kind="script", label="The script “document.title” gives 1", passed=False, detail='It gave "Payroll".')
    readers = (replace(FULL_ACCESS, network=False), replace(FULL_ACCESS, network=False, screenshots=False))
    assert [reader.hide_check(check).detail for reader in readers] == [check.detail, ""]
