"""Decides whose notifications can be mailed."""

from allauth.account.models import EmailAddress
from django.contrib.auth.models import User


def has_usable_address(user: User) -> bool:
    """Return whether the user has an address that awaits no confirmation. A mistyped one is a stranger's."""
    unconfirmed = EmailAddress.objects.filter(user=user, email__iexact=user.email, verified=False)
    return bool(user.email) and not unconfirmed.exists()
