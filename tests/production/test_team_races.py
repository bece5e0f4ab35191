"""Limits and rules about people hold on PostgreSQL, where transactions overlap."""

import json

import pytest

from tests.support.installation import Installation

pytestmark = pytest.mark.services

# Each race in `tests.support.team_races`, with what it must leave.
LEFT = {
    "both_owners_step_down": 1,
    "a_role_changes_as_its_member_is_removed": 0,
    "a_token_is_made_as_its_maker_is_removed": [0, 0],
    "an_owner_invites_as_they_are_removed": [0, 0],
    "two_take_the_last_token": 50,
    "the_days_last_invitation_goes_to_two_teams": 50,
    "one_person_makes_their_last_team_twice": 5,
    "the_site_and_the_admin_take_one_team_name": 1,
    "two_people_accept_one_invitation": 1,
    "two_sign_up_with_one_invitation": 1,
    "two_sign_up_with_one_name_or_email": [1, 1],
    "staff_edit_a_user_who_is_being_promoted": True,
    "the_admin_adds_a_member_who_is_accepting": 1,
    "two_add_one_suite": 1,
    "two_add_one_task": 1,
    "two_tabs_save_one_task": "First.",
    "two_tabs_save_one_entrys_details": "First.",
    "a_judge_changes_as_it_is_first_used": ["new", "new"],
    "one_form_is_sent_twice": 1,
}


def test_no_race_breaks_a_rule(servers, tmp_path):
    code = f"import json; from tests.support import team_races; print(json.dumps(team_races.run({list(LEFT)})))"
    assert json.loads(Installation(tmp_path, servers[0]).manage(code)) == LEFT
