from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from evaluation.scoring.judges.records import JudgeSettings
from evaluation.stats.outcomes import Prices

_DEFAULTS = JudgeSettings()


def _usd_field(name: str, help_text: str = "", **options: object) -> "models.FloatField[float, float]":
    return models.FloatField(name, validators=[MinValueValidator(0)], help_text=help_text, **options)  # type: ignore[arg-type]


class Judge(models.Model):
    """A model that judges attempts, with its endpoint, prices and spending limits."""

    DECIDING = ("model", "temperature", "max_tokens", "filter_tokens", "upstream_filter")  # these can move a verdict

    name = models.CharField(max_length=80, unique=True)
    api_base = models.CharField(
        "endpoint", max_length=2000, help_text="OpenAI-compatible, such as https://api.openai.com/v1."
    )
    sealed = models.TextField(blank=True, editable=False)
    model = models.CharField(max_length=120, help_text="It must read images. Name a dated version if there is one.")
    temperature = models.FloatField(
        default=_DEFAULTS.temperature, validators=[MinValueValidator(0), MaxValueValidator(2)]
    )
    max_tokens = models.PositiveIntegerField(
        "longest reply, in tokens", default=_DEFAULTS.max_tokens, validators=[MinValueValidator(1)]
    )
    filter_tokens = models.PositiveIntegerField(
        "NavEval's budget for requests, in tokens", default=_DEFAULTS.filter_tokens, validators=[MinValueValidator(1)]
    )
    upstream_filter = models.BooleanField("filter requests by upstream's exact rules", default=False)

    input_price_usd = _usd_field("price in", "USD a million tokens; 0 for a model of your own.")
    output_price_usd = _usd_field("price out")
    calls_a_minute = models.PositiveIntegerField(
        null=True, blank=True, help_text="Over all workers. Empty for no limit."
    )
    unasked_usd = _usd_field(
        "start unasked up to, in USD", "A submission with a higher estimate waits for your go-ahead.", default=0
    )
    cap_usd = models.FloatField(
        "spending cap, in USD",
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="In all. Empty for none.",
    )
    spent_usd = models.FloatField("spent, in USD", default=0, editable=False)
    reserved_usd = models.FloatField(default=0, editable=False, help_text="Set aside for calls under way.")
    next_turn = models.FloatField(
        default=0, editable=False, help_text="When the next call may start, in epoch seconds."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def prices(self) -> Prices:
        return Prices(self.input_price_usd, self.output_price_usd)


class JudgeReply(models.Model):
    """A cached reply that a verdict was based on, stored under the hash of the whole request."""

    key = models.CharField(max_length=64, primary_key=True)
    reply = models.JSONField(null=True, help_text="Null while a job is asking.")
    asker = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.key
