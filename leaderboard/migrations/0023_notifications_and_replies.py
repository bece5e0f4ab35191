import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("leaderboard", "0022_branding"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="MailOptOut",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="contest",
            name="outcome",
            field=models.CharField(
                blank=True,
                choices=[("changed", "Verdict changed"), ("kept", "Verdict kept")],
                db_default="",
                default="",
                max_length=12,
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="is_revoked",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="run",
            name="sealed_urls",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                help_text="If it could not start: `sealed` without secrets, for its form.",
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="is_cleared",
            field=models.BooleanField(db_default=False, default=False, help_text="Its team's page no longer lists it."),
        ),
        migrations.AlterField(
            model_name="judge",
            name="cap_usd",
            field=models.FloatField(
                blank=True,
                help_text="In all. Empty for none.",
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="spending cap, in USD",
            ),
        ),
        migrations.AlterField(
            model_name="judge",
            name="filter_tokens",
            field=models.PositiveIntegerField(
                default=120000,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="NavEval's budget for requests, in tokens",
            ),
        ),
        migrations.AlterField(
            model_name="judge",
            name="max_tokens",
            field=models.PositiveIntegerField(
                default=4096,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="longest reply, in tokens",
            ),
        ),
        migrations.CreateModel(
            name="ContestReply",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_from_staff", models.BooleanField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "contest",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="replies", to="leaderboard.contest"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("path", models.TextField(help_text="Of the page that it is about.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("is_read", models.BooleanField(default=False)),
                (
                    "mail_due_at",
                    models.DateTimeField(blank=True, help_text="Empty once no mail is to be sent.", null=True),
                ),
                ("mail_tries", models.PositiveSmallIntegerField(default=0)),
                ("mail_failed", models.BooleanField(default=False)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "indexes": [
                    models.Index(condition=models.Q(("is_read", False)), fields=["user"], name="notification_unread"),
                    models.Index(
                        condition=models.Q(("mail_due_at__isnull", False)),
                        fields=["mail_due_at"],
                        name="notification_outbox",
                    ),
                ],
            },
        ),
    ]
