"""The site's errors, which are refusals with an HTTP status of their own, and expected failures of the site itself."""

from evaluation.core.errors import InputError


class ConflictError(InputError):
    """Raised when something is not in a state that allows the action. It becomes a 409."""


class TooLargeError(InputError):
    """Raised when an upload or a request is over a size limit. It becomes a 413."""


class QuotaError(InputError):
    """Raised when a team or a user has used up a quota. It becomes a 429."""


class OutageError(Exception):
    """Raised when a service that a job needs is down. The message is safe to show to the public."""


class MissingFamilyError(OutageError):
    """Raised when the plugin with a suite's family is not installed, or cannot be loaded."""

    def __init__(self, suite_name: str, family_name: str) -> None:
        super().__init__(
            f"{suite_name} needs the family “{family_name}”, which is not installed on this site or cannot be loaded. "
            "Its tasks and results are kept, and return with the plugin. Maintainers get details from webbench doctor."
        )


class DamagedBlobError(FileNotFoundError):
    """Raised when a blob is missing from the store, or its bytes do not match its hash.

    Retrying does not help. The message is safe to show to the public.
    """

    def __init__(self, sha256: str, missing: bool = False) -> None:
        super().__init__()
        self.sha256 = sha256
        self.missing = missing

    def __str__(self) -> str:
        fault = "is not in the site's store" if self.missing else "is damaged in the site's store"
        remedy = "Sending the same results again repairs it, and so does a maintainer's backup"
        return f"The file {self.sha256[:12]} {fault}. {remedy}."


def find_status(error: InputError) -> int:
    """Return the HTTP status for a refusal."""
    return {ConflictError: 409, TooLargeError: 413, QuotaError: 429}.get(type(error), 400)
