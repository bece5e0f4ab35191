from typing import IO, Any

from rest_framework.parsers import JSONParser

from evaluation.core.limits import MIB, format_size
from evaluation.core.text import decode_text, parse_json
from leaderboard.errors import TooLargeError

_BODY = "The request's body"


class BoundedJsonParser(JSONParser):
    """The stock one reads a body of any size or depth."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        if len(content := stream.read(MIB + 1)) > MIB:
            raise TooLargeError(f"is over the limit of {format_size(MIB)} of JSON", file=_BODY)
        return parse_json(decode_text(content, _BODY), _BODY)
