"""Defines which parts of a suite's material a reader may see."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Visibility:
    """Says which parts of a suite's material one reader may see. The first four follow the suite's settings."""

    references: bool  # reference answers and rules
    verdicts: bool  # anything that tells how one attempt went
    screenshots: bool
    network: bool  # captured requests and responses
    steps: bool = True  # the steps and the answer. They are hidden for an oracle's run, where they are the reference

    @property
    def reasons(self) -> bool:
        """Return whether explanations of a verdict may be shown. They can quote the reference."""
        return self.verdicts and self.references

    @property
    def transcripts(self) -> bool:
        """Return whether the pages' text may be shown, as in messages and responses.

        It is hidden when both the screenshots and the network are.
        """
        return self.screenshots or self.network

    @property
    def withheld(self) -> tuple[str, ...]:
        """Return the names of the hidden parts, as downloads record them."""
        return tuple(part for part, shown in asdict(self).items() if not shown)
