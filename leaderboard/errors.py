"""Refusals that have an HTTP status of their own, and the failures of ours that are foreseen."""

from evaluation.core.errors import InputError


class ConflictError(InputError):
    """The thing is not in a state that allows this."""


class TooLargeError(InputError):
    pass


class QuotaError(InputError):
    pass


class OutageError(Exception):
    """Something that a job needs is down. The message is fit for the public."""


class MissingFamilyError(OutageError):
    """The plugin with a suite's family is not installed, or cannot be loaded."""

    def __init__(self, suite_name: str, family_name: str) -> None:
        super().__init__(
            f"{suite_name} needs the family “{family_name}”, which is not installed on this site or cannot be loaded. "
            "Its tasks and results are kept, and return with the plugin. Maintainers get details from webbench doctor."
        )


class DamagedBlobError(FileNotFoundError):
    """The store lacks the bytes that have this hash. Trying again does not help. The message is fit for the public."""

    def __init__(self, sha256: str, missing: bool = False) -> None:
        super().__init__()
        self.sha256, self.missing = sha256, missing

    def __str__(self) -> str:
        fault = "is not in the site's store" if self.missing else "is damaged in the site's store"
        remedy = "Sending the same results again repairs it, and so does a maintainer's backup"
        return f"The file {self.sha256[:12]} {fault}. {remedy}."


def find_status(error: InputError) -> int:
    return {ConflictError: 409, TooLargeError: 413, QuotaError: 429}.get(type(error), 400)
