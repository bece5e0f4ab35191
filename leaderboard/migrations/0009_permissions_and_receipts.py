from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0008_database_identity"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "key",
                    models.CharField(
                        help_text="A hash of the sender and of all that was sent.",
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "outcome",
                    models.TextField(blank=True, help_text="Encrypted under what was sent, since it can be a token."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.AlterModelOptions(
            name="team",
            options={
                "ordering": ["name"],
                "permissions": [("act_for_maintainers", "Can act for the Maintainers team")],
            },
        ),
        migrations.RemoveConstraint(
            model_name="submission",
            name="submission_state_is_known",
        ),
        migrations.AddField(
            model_name="job",
            name="silent_since",
            field=models.DateTimeField(
                blank=True, help_text="When it sent the request that its team's endpoint has not answered.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="submission",
            name="state",
            field=models.CharField(
                choices=[
                    ("importing", "Importing"),
                    ("reading", "Reading"),
                    ("running", "Running"),
                    ("scoring", "Scoring"),
                    ("done", "Done"),
                    ("duplicate", "Duplicate"),
                    ("invalid", "Invalid"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                    ("checked", "Checked"),
                ],
                default="reading",
                max_length=12,
            ),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "state__in",
                        [
                            "importing",
                            "reading",
                            "running",
                            "scoring",
                            "done",
                            "duplicate",
                            "invalid",
                            "failed",
                            "cancelled",
                            "checked",
                        ],
                    )
                ),
                name="submission_state_is_known",
            ),
        ),
    ]
