from leaderboard.models import Team


def get_maintainers() -> Team:
    """The team to which local imports belong."""
    named = {"slug": "maintainers", "name": "Maintainers"}
    return Team.objects.get_or_create(is_maintainers=True, defaults=named)[0]
