"""Seeded damage to sound files: to one value of a JSON document, or to the bytes of anything."""

import json
import os
import random
import time

from tests.support.sizes import choose_size

ODD_VALUES = [
    *(None, True, 0, -1, 0.5, 2**31, 2**63, 10**400, 1e308, -1e308, float("nan"), float("inf")),
    *(
        "",
        " ",
        "0",
        "-1",
        "1e999",
        "\0",
        "\ud800",
        "é" * 300,
        "x" * 5000,
        "../x",
        "a/b",
        "(",
        "[",
        "²",
        "http://[",
        "%",
    ),
    *("0001-01-01T00:00:00+23:59", "9999-12-31", "{}", "[1", [], [[]], [None], [""], [0, 0, 0, 0], {}, {"": ""}, [{}]),
]
_ODD_BYTES = [
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\r",
    b"\n",
    b'"',
    b"'",
    b",",
    b"\\",
    b"(",
    b"[",
    b"{",
    b"9" * 5000,
    b"-",
]


def count_rounds(name, rounds):
    """A seeded source of chance for each round. With FUZZ_SECONDS set, they go on for that long."""
    deadline, number = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", 0)), 0
    while number < choose_size(rounds // 4, rounds) or time.monotonic() < deadline:
        yield number, random.Random(f"{name} {number}")
        number += 1


def _list_places(node):
    keys = list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from _list_places(node[key])


def mutate_document(document, chance):
    holder = [document]
    parent, key = chance.choice(list(_list_places(holder)))
    roll = chance.random()
    if roll < 0.15 and parent is not holder:
        del parent[key]
    elif roll < 0.3 and isinstance(parent[key], str):
        parent[key] = mutate(parent[key].encode(errors="replace"), chance).decode(errors="replace")
    elif roll < 0.35 and isinstance(parent, list) and parent is not holder:
        parent.append(parent[key])
    else:
        parent[key] = chance.choice(ODD_VALUES)
    return holder[0]


def mutate(content, chance):
    if chance.random() < 0.9:
        for documents in ([content], content.splitlines()):
            try:
                parsed = [json.loads(each) for each in documents]
                at = chance.randrange(len(parsed))
            except ValueError:
                continue
            parsed[at] = mutate_document(parsed[at], chance)
            return "\n".join(map(json.dumps, parsed)).encode()
    start = chance.randrange(len(content) + 1)
    put = chance.choice([b"", chance.randbytes(1), chance.randbytes(4), chance.choice(_ODD_BYTES)])
    return content[:start] + put + content[start + chance.choice([0, len(put), len(put), 8, len(content)]) :]
