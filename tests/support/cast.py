"""A fixed cast of users, each with a signed-in client."""

from django.contrib.auth.models import User
from django.test import Client

from leaderboard.models import Job
from leaderboard.services import rescoring, runner, teams


def sign_in(user):
    client = Client()
    client.force_login(user)
    client.user = user
    return client


class Cast:
    def __init__(self):
        self.visitor = Client()
        self.owner, self.teammate, self.rival = (
            sign_in(User.objects.create_user(name, f"{name}@example.org", "a long password"))
            for name in ("owner", "teammate", "rival")
        )
        self.staff = sign_in(User.objects.create_superuser("staff", password="a long password"))
        self.team = teams.create_team(self.owner.user, "Blue")
        self.team.memberships.create(user=self.teammate.user)
        self.rival_team = teams.create_team(self.rival.user, "Red")

    def with_token(self, team=None, user=None):
        token = teams.create_token(team or self.team, user or self.teammate.user, "CI")
        return Client(headers={"Authorization": f"Token {token}"}, enforce_csrf_checks=True)


def work():
    """Run queued jobs here, as a worker would."""
    while any([runner.run_job(pk) for pk in Job.objects.filter(state="queued").values_list("pk", flat=True)]):  # noqa: C419
        pass
    rescoring.switch_ready_boards()
