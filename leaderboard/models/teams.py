from django.db import models
from django.db.models import Q


class Team(models.Model):
    slug = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=80)
    is_maintainers = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_maintainers"], condition=Q(is_maintainers=True), name="one_team_of_maintainers"
            )
        ]

    def __str__(self) -> str:
        return self.name
