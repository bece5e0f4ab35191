"""Decides whether a named value is a credential.

Some names always hold one, such as `password`. Others are ambiguous: `token=USDC` and `session=118` are evidence that
a rule may need, so under those names only a value that looks machine-made counts.
"""

from enum import Enum, auto
from functools import lru_cache
from urllib.parse import unquote

import re2

LONGEST_NAME = 100

# A name that ends like this holds a credential, whatever its value looks like, even in prose.
SECRET_ENDINGS = (
    r"pass(?:word|wd|phrase|code)(?:[_-]?(?:confirm(?:ation)?|[0-9]))?|pwd|[_-]secret|clientsecret|authorization"
    r"|(?:api|access|secret|private|subscription|signing|encryption|auth)[_-]?key"
    r"|(?:access|refresh|auth|api|session|bearer|csrf|xsrf|security|private)[_-]?token|\bid[_-]?token|_id_token"
    r"|sessid|jsessionid|jwt|(?:\b|_)t?otp|one[_-]?time[_-]?(?:code|pin)"
    r"|(?:otp|sms|mfa|2fa|two[_-]?factor|verif(?:y|ication)|auth|login|recovery|backup)[_-]?code"
)
# These always hold one as the name of a field, but are ordinary words in prose.
_FIELD_ENDINGS = r"secret|credentials|csrf|xsrf"
SHORT_SECRET_NAMES = "pass|pw"  # only as a whole name
_AMBIGUOUS_ENDINGS = r"token|auth|credential|cookies?|session(?:[_-]?(?:id|key))?|signature"
SHORT_AMBIGUOUS_NAMES = "sid|sig"  # only as a whole name
COMMON_NAMES = "key|code|ticket"  # so common that only a long value can be a credential
NAME = rf"[\w.-]*(?:{SECRET_ENDINGS}|{_FIELD_ENDINGS}|{_AMBIGUOUS_ENDINGS})"
LONG_VALUE = r"[\w%.~/+=-]{16,}"


class NameKind(Enum):
    SECRET = auto()
    AMBIGUOUS = auto()
    COMMON = auto()


_KINDS = (
    (re2.compile(rf"(?i)[\w.-]*(?:{SECRET_ENDINGS}|{_FIELD_ENDINGS})|{SHORT_SECRET_NAMES}"), NameKind.SECRET),
    (re2.compile(rf"(?i:x-[\w-]*(?:{_AMBIGUOUS_ENDINGS}))|[A-Z0-9_]+_TOKEN"), NameKind.SECRET),  # headers, variables
    (re2.compile(rf"(?i){NAME}|{SHORT_AMBIGUOUS_NAMES}"), NameKind.AMBIGUOUS),
    (re2.compile(rf"(?i){COMMON_NAMES}"), NameKind.COMMON),
)
_LONG_VALUE = re2.compile(LONG_VALUE)
# A tracking or vehicle number, or a setting's name with a version: 1Z999AA10123456784, user_profile_v2beta1.
_IDENTIFIER = re2.compile(r"[A-Z0-9]{17,18}|[0-9]{20,22}|(?:[a-z]{3,}[_.]){2,}v[a-z0-9]{1,8}")
_LOGIN = re2.compile(r"[^\s:]+:\S+|\pL{6,}[0-9]\S*")  # user:password, or a word and a number, as in Summer2024!
# A one-time code, or a token that a person made up from words and a number: 482913, staging-access-42.
_SIGN_IN_TOKEN = re2.compile(r"[0-9]{6,}|(?:[A-Za-z]+[_-]){2,}[0-9]{2,}")
_MACHINE_MADE = re2.compile(
    r"^(?i:bearer \S+|(?:basic|digest) \S{16,})$"  # a header
    r"|^[\w.$%-]+=|\w{6}=$|[!-~]{65}"  # a cookie, padding or sheer length
    r"|(?:=[^=]*){4}"  # fields of its own
    r"|(?i:[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4})|^(?:[A-Z0-9]{4,5}-){3}[A-Z0-9]{4}|(?:[0-9]{4}[ -]?){4}"  # UUIDs, keys
    r"|(?i:^\S*(?:secret|passw)\S*[0-9_-]|^\S+[_-]secret|^\S*token\S*[0-9]|^(?:sk|pk|tok|sess)_)"  # it says what it is
)
_PIECE = re2.compile(r"[A-Za-z0-9]+")
# A number, a short code, or a word with digits at its ends: 118, Q3FY24, morning, wstETH, PyCon2025, 118th.
_WORD = re2.compile(
    r"[0-9]{1,8}|[A-Z0-9]{1,6}|[0-9]{0,4}(?:[A-Z]+|[A-Z]?[a-z]+|[a-z]{1,4}[A-Z]{2,5}|[A-Z]{2,5}[a-z]"
    r"|[A-Z][a-z]{2,}[A-Z]{1,4}|(?:[A-Z]?[a-z]+|[A-Z]{1,4})(?:[A-Z][a-z]{2,})+)[0-9]{0,6}"
)
_LONG_WORDS = re2.compile(r"[A-Z]?[a-z]{3,12}(?:[A-Z][a-z]{3,12})+[0-9]{0,4}")
_NO_WORD = re2.compile(r"(?i)[b-df-hj-np-tv-xz]{7}|^[0-9a-f]{10,}$")
_LONGEST_WORD = 15
_LONGEST_ODD_PIECE = 4  # such as "b2b"


def classify_name(name: object) -> NameKind | None:
    """Return what a name says of its value, or None if it says nothing."""
    return _classify(name) if isinstance(name, str) and len(name) <= LONGEST_NAME else None


@lru_cache(maxsize=4096)
def _classify(name: str) -> NameKind | None:
    return next((kind for pattern, kind in _KINDS if pattern.fullmatch(name)), None)


def names_secret(name: object) -> bool:
    """Return whether the name suggests a credential. In a header or a setting, that is enough to make it one."""
    return classify_name(name) in (NameKind.SECRET, NameKind.AMBIGUOUS)


def is_secret(name: str, value: str) -> bool:
    """Return whether a value that a page, a request or an agent gave under this name is a credential."""
    name = name[-LONGEST_NAME:]
    kind = classify_name(name)
    if kind is NameKind.COMMON:
        return bool(_LONG_VALUE.fullmatch(value) and not _IDENTIFIER.fullmatch(value)) and looks_machine_made(value)
    if kind is not NameKind.AMBIGUOUS:
        return kind is NameKind.SECRET
    is_token = name.lower().endswith(("token", "auth")) and _SIGN_IN_TOKEN.fullmatch(value)
    is_login = name.lower().endswith(("auth", "credential")) and _LOGIN.fullmatch(unquote(value))
    return bool(is_token or is_login) or looks_machine_made(value)


def looks_machine_made(value: str) -> bool:
    """Return whether a value is anything but words, short numbers and short codes, in any script or URL encoding."""
    text = unquote(value)
    if _MACHINE_MADE.search(text):
        return True
    odd = [piece for piece in _PIECE.findall(text) if not _is_word(piece)]
    return len(odd) > 1 or any(len(piece) > _LONGEST_ODD_PIECE for piece in odd)


def _is_word(piece: str) -> bool:
    pattern = _WORD if len(piece) <= _LONGEST_WORD else _LONG_WORDS
    return bool(pattern.fullmatch(piece)) and not _NO_WORD.search(piece)
