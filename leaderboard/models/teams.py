from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse


class Team(models.Model):
    slug = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=80)
    is_maintainers = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        permissions = [("act_for_maintainers", "Can act for the Maintainers team")]
        constraints = [
            models.UniqueConstraint(Lower("name"), name="team_name_is_unique"),
            models.UniqueConstraint(
                fields=["is_maintainers"], condition=Q(is_maintainers=True), name="one_team_of_maintainers"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("team", args=[self.slug])


class Role(models.TextChoices):
    MEMBER = "member"
    OWNER = "owner"


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=12, choices=Role, default=Role.MEMBER)

    class Meta:
        ordering = ["-role", "pk"]
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership_a_team")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"


class Invitation(models.Model):
    """An invitation link that works once. Only its hash is stored."""

    team = models.ForeignKey(
        Team,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="invitations",
        help_text="Leave empty to invite someone to the site alone.",
    )
    role = models.CharField(max_length=12, choices=Role, default=Role.MEMBER)
    email = models.EmailField(blank=True, help_text="The link is sent here if the site can send mail.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(editable=False)
    is_revoked = models.BooleanField(default=False, db_default=False, editable=False)
    accepted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+", editable=False
    )

    def __str__(self) -> str:
        return f"Invitation to {self.team or 'the site'}"


class TeamToken(models.Model):
    """Names one of knox's hashed tokens, and confines it to a team."""

    token = models.OneToOneField("knox.AuthToken", models.CASCADE, related_name="team_token")
    team = models.ForeignKey(Team, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=80)
    last_used_on = models.DateField(null=True, blank=True)

    class Meta:
        verbose_name = "API token"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name
