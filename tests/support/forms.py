"""Sending a page's form as a browser would."""

import re

from bs4 import BeautifulSoup


def soup(response):
    """Parse a page. As in a browser, a line break in a template reads as one space, except in preformatted text."""
    page = BeautifulSoup(response.content, "html.parser")
    for text in page.find_all(string=re.compile(r"\S.*\n|\n.*\S", re.DOTALL)):
        if not any(each.name in ("pre", "textarea", "script") or is_prose(each) for each in text.parents):
            text.replace_with(type(text)(re.sub(r"\s*\n\s*", " ", text)))
    return page


def is_prose(tag):
    return not {"prose", "text", "edit", "errorlist"}.isdisjoint(tag.get("class", ()))


def text_of(response):
    page = soup(response)
    return " ".join((page.select_one("#content") or page.main).get_text(" ").split())


def read_fields(response, **typed):
    """What the page's last POST form sends, with no button. Every line end is CRLF, and an input holds none."""
    form, fields = soup(response).select("main form[method=post], #content form[method=post]")[-1], {}
    for control in form.select("[name]:not([disabled], button, [type=submit], [type=file])"):
        if control.name == "textarea":
            values = [control.text.removeprefix("\n")]
        elif control.name == "select":
            options = control.select("[selected]") or ([] if control.has_attr("multiple") else control.select("option"))
            values = [option["value"] for option in (options if control.has_attr("multiple") else options[:1])]
        elif control.get("type") in ("checkbox", "radio"):
            values = [control.get("value", "on")] if control.has_attr("checked") else []
        else:
            values = [re.sub("[\r\n]", "", control.get("value", ""))]
        fields.setdefault(control["name"], []).extend(values)
    fields |= {name: value if isinstance(value, list) else [str(value)] for name, value in typed.items()}
    return {name: [re.sub("\r\n|\r|\n", "\r\n", str(value)) for value in values] for name, values in fields.items()}


def send_form(client, response, follow=False, **typed):
    return client.post(response.wsgi_request.get_full_path(), read_fields(response, **typed), follow=follow)


def follow_link(client, response, label):
    return client.get(soup(response).find("a", string=label)["href"])
