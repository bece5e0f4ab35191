"""Keeps a form from saving over a change that its user has not seen.

The form holds a digest of each value that it was loaded with. Bind and validate it under the lock that covers the
write, with initial values that were read under that lock.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from django import forms
from django.forms.boundfield import BoundField
from django.forms.utils import pretty_name
from django.http import QueryDict
from django.utils.text import Truncator

from evaluation.core.errors import InputError
from leaderboard.inputs import unify_line_ends

LOADED = "loaded"
_QUOTED_LENGTH = 2000
_STALE = (
    "Someone else changed this after you opened it, so nothing was saved. "
    "The form keeps what you typed, and has their values where you typed nothing. Check it, and save again."
)


def _read_digests(loaded: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+):(\w+)", loaded))


def _digest_text(text: str) -> str:
    return hashlib.sha256(unify_line_ends(text).strip().encode(errors="replace")).hexdigest()[:16]


def _digest(field: forms.Field, value: Any) -> str:
    """Hash a field's value, so that a stored value and what a browser sends back for it hash alike."""
    if isinstance(field, forms.BooleanField):
        value = bool(value)
    elif isinstance(field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField):
        value = sorted(map(str, value or ()))
    text = "" if value is None else str(value).replace("\0", "\ufffd")
    return _digest_text(text if isinstance(field.widget, forms.Textarea) else re.sub("[\r\n]", "", text))


def _read_stored(bound: BoundField) -> Any:
    return bound.field.prepare_value(bound.initial)


def _quote_stored(bound: BoundField) -> str:
    value = _read_stored(bound)
    if isinstance(bound.field, forms.BooleanField):
        return "on" if value else "off"
    names = {str(key): str(name) for key, name in getattr(bound.field, "choices", ())}
    parts = [str(part) for part in (value if isinstance(value, list) else [value]) if part not in (None, "")]
    text = ", ".join(names.get(part, part) for part in parts)
    return f"“{Truncator(text).chars(_QUOTED_LENGTH)}”" if text else "empty"


class EditForm(forms.Form):
    """A mixin that refuses a form if someone else has changed its values since it was loaded.

    List it before the form that it guards. A request with no digests, as from a script, is saved as it is.
    """

    loaded = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial = {LOADED: self.write_digests, **self.initial}
        if isinstance(sent := self.data, QueryDict):
            self.data = QueryDict(mutable=True)
            for name, values in sent.lists():
                self.data.setlist(name, [unify_line_ends(value) for value in values])

    def _list_editable(self) -> Iterator[BoundField]:
        for bound in self.visible_fields():
            if not (bound.field.disabled or isinstance(bound.field.widget, forms.PasswordInput)):
                yield bound

    def write_digests(self) -> str:
        return " ".join(f"{bound.name}:{_digest(bound.field, _read_stored(bound))}" for bound in self._list_editable())

    @cached_property
    def changed_data(self) -> list[str]:
        """The changed fields, ignoring the differences that browsers make in line ends and surrounding spaces."""
        same = {
            bound.name
            for bound in self._list_editable()
            if _digest(bound.field, bound.data) == _digest(bound.field, _read_stored(bound))
        }
        return [name for name in super().changed_data if name != LOADED and name not in same]

    def clean(self) -> dict[str, Any] | None:
        for bound in self._list_editable():
            is_text = isinstance(bound.initial, str) and isinstance(self.cleaned_data.get(bound.name), str)
            if is_text and bound.name not in self.changed_data:
                self.cleaned_data[bound.name] = bound.initial  # keep the exact text, or a hash would change
        self._refuse_if_stale()
        return super().clean()

    def _refuse_if_stale(self) -> None:
        loaded = _read_digests(self[LOADED].data or "")
        changes = []
        for bound in self._list_editable():
            stored = _digest(bound.field, _read_stored(bound))
            if loaded.get(bound.name, stored) == stored or bound.name not in self.changed_data:
                continue
            change = f"They set {bound.label} to {_quote_stored(bound)}."
            if _digest(bound.field, bound.data) == loaded[bound.name]:
                self._show_stored(bound)
                changes.append(change)
            else:
                changes.append(f"{change} Saving again replaces that with yours.")
        if changes:
            self.add_error(None, forms.ValidationError([_STALE, *changes], code="stale"))
            self._show(LOADED, [self.write_digests()])

    def _show_stored(self, bound: BoundField) -> None:
        value = _read_stored(bound)
        parts = value if isinstance(value, list) else [value]
        self._show(bound.name, [str(part) for part in parts if part is not None and part is not False])

    def _show(self, name: str, values: list[str]) -> None:
        """Make the refused form show these values in place of what was sent."""
        assert isinstance(self.data, QueryDict)
        self.data.setlist(self.add_prefix(name), values)


def list_typed(sent: QueryDict) -> dict[str, str]:
    """Return what the user changed in a form that can no longer be shown.

    Passwords have no digest, and are left out.
    """
    loaded = _read_digests(sent.get(LOADED, ""))
    return {
        pretty_name(name): text
        for name, digest in loaded.items()
        if (text := sent.get(name)) and _digest_text(text) != digest
    }


def guard_form(form_class: type[forms.BaseForm]) -> Any:
    """Add EditForm to a form class that Django has built."""
    return type(form_class.__name__, (EditForm, form_class), {})


def read_form(form: forms.BaseForm) -> dict[str, Any]:
    """Return a small form's cleaned data, or raise an InputError that gives its errors in one message."""
    if not form.is_valid():
        raise InputError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data
