"""Reads an endpoint's URL in the forms that providers hand it out."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com", ".openai.azure.us")
_AZURE_VERSION = "2024-10-21"
_DEPLOYMENT = re.compile(r"/openai/deployments/([^/]+)$")


@dataclass(frozen=True)
class BaseUrl:
    url: str  # to which /chat/completions and /models are added
    query: dict[str, str]  # sent with every call
    deployment: str  # Azure's name for a model, if the URL has one
    is_azure: bool


def read_base_url(given: str) -> BaseUrl:
    """Read a base URL, or the whole URL of chat completions. Either may have a query."""
    parts = urlsplit(given)
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    deployment = _DEPLOYMENT.search(path)
    is_azure = bool(deployment) or "api-version" in query or (parts.hostname or "").endswith(_AZURE_HOSTS)
    if deployment:
        query.setdefault("api-version", _AZURE_VERSION)
    elif is_azure and path in ("", "/openai", "/openai/responses"):  # as Azure's portal shows a resource
        path = "/openai/v1"
        query.pop("api-version", None)
    url = parts._replace(path=path, query="", fragment="").geturl()
    return BaseUrl(url, query, unquote(deployment[1]) if deployment else "", is_azure)
