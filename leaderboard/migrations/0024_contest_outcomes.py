from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef


def record_outcomes(apps: Any, _editor: Any) -> None:
    """Give each contest that was reviewed its outcome. It changed the verdict if a maintainer overrode that since."""
    verdicts = apps.get_model("leaderboard", "Verdict").objects
    overrides = verdicts.filter(attempt=OuterRef("pk"), scorer=None, created_at__gte=OuterRef("created_at"))
    alike = verdicts.filter(attempt=OuterRef("attempt"), scorer__isnull=False, status=OuterRef("status"))
    reviewed = apps.get_model("leaderboard", "Contest").objects.filter(reviewed_at__isnull=False)
    reviewed.update(outcome="kept")
    reviewed.filter(Exists(overrides.filter(~Exists(alike)))).update(outcome="changed")


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0023_notifications_and_replies")]

    operations = [migrations.RunPython(record_outcomes, migrations.RunPython.noop)]
