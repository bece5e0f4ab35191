"""Refusals that have an HTTP status of their own, and the one failure of ours that is foreseen."""

from evaluation.problems import InputError


class ConflictError(InputError):
    """The thing is not in a state that allows this."""


class TooLargeError(InputError):
    pass


class QuotaError(InputError):
    pass


class OutageError(Exception):
    """Something that a job needs is down. The message is fit for the public."""


def find_status(error: InputError) -> int:
    return {ConflictError: 409, TooLargeError: 413, QuotaError: 429}.get(type(error), 400)
