"""Provides short functions for writing the routes and rules of the practice tasks."""

from typing import Any

Row = dict[str, Any]


def click(*names: str) -> list[Row]:
    return [{"do": "click", "on": name} for name in names]


def fill(name: str, text: str) -> list[Row]:
    return [{"do": "type", "on": name, "text": text}]


def choose(name: str, option: str) -> list[Row]:
    return [{"do": "select", "on": name, "text": option}]


def search(text: str) -> list[Row]:
    return fill("Search", f"{text}\n")


def buy(product: str, quantity: int = 1) -> list[Row]:
    amount = fill("Quantity", str(quantity)) if quantity > 1 else []
    return search(product) + click(product) + amount + click("Add to cart")


def check_out(zone: str) -> list[Row]:
    address = fill("Name", "Front desk") + fill("Address", "1 Mill Lane")
    return click("Cart", "Check out") + address + choose("Delivery zone", zone) + click("Place order")


SIGN_IN = click("Sign in") + fill("User name", "guest") + fill("Password", "any-old-passphrase\n")


def ends_at(url: str, **params: Any) -> Row:
    return {"kind": "url", "url": url, "params": params}


def sends(method: str, url: str, **params: Any) -> Row:
    return {"kind": "request", "method": method, "url": url, "params": params}


def says(text: str) -> Row:
    return {"kind": "page_text", "text": text}


def answers(kind: str, value: Any) -> Row:
    return {"kind": "answer", "type": kind, "value": value}
