"""Tells from their names whether two models are of one family. A judge tends to favour its own."""

import re

_FAMILIES = {
    "OpenAI": r"gpt|chatgpt|openai|codex|computer-use-preview|(?:^|[^a-z0-9])o[1-9](?![a-z0-9])",
    "Claude": r"claude|anthropic|sonnet|opus|haiku",
    "Gemini": r"gemini|gemma",
    "Qwen": r"qwen|qwq|qvq|ui-?tars|webjudge-7b",  # the last two are trained from it
    "Llama": r"(?<!o)llama(?!\.cpp)",
    "Mistral": r"mistral|mixtral|pixtral|ministral|magistral",
    **{name: name.lower() for name in ("DeepSeek", "Grok", "GLM", "Kimi", "Doubao", "InternVL", "Smol")},
}


def _list_families(model: str) -> set[str]:
    name = re.sub(r"[\w.-]{1,100}/", "", model.lower())  # before a slash is a provider, who may serve anyone's models
    return {family for family, pattern in _FAMILIES.items() if re.search(pattern, name)} or {name} - {""}


def are_related(model: str, other: str) -> bool:
    return not _list_families(model).isdisjoint(_list_families(other))
