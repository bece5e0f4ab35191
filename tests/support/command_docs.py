"""Writes each command's usage line and options into docs/commands.md, around the prose that is there.

python -m tests.support.command_docs
"""

import re

import click

from tests.support.installation import ROOT
from webbench_site.cli import main

PAGE = ROOT / "docs" / "commands.md"
_GENERATED = re.compile(r"(?m)^(    webbench |\| |\|---|Options as for ).*\n?")


def list_commands(command=main, name="webbench"):
    if not isinstance(command, click.Group):
        yield name, command
        return
    for child in command.list_commands(None):
        yield from list_commands(command.get_command(None, child), f"{name} {child}")


def _describe(option, context):
    flags, _ = option.get_help_record(context)
    extra = option.get_help_extra(context)
    notes = [
        option.help,
        "Required." * option.required,
        f"Default: {extra['default']}." if "default" in extra else "",
        *(f"Or set `{name}`." for name in extra.get("envvars", ())),
    ]
    return flags, " ".join(filter(None, notes))


def _write_section(name, command, prose, first_uses):
    """An option that an earlier command has too is only named, with a link to that one."""
    context, rows, shared = click.Context(command), [], {}
    for option in (each for each in command.params if isinstance(each, click.Option)):
        flags, text = described = _describe(option, context)
        if (first := first_uses.setdefault(described, name)) == name:
            rows.append("| `{}` | {} |".format(flags.replace("|", "\\|"), text))
        else:
            shared.setdefault(first, []).extend(f"`{flag}`" for flag in option.opts + option.secondary_opts)
    arguments = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    table = "\n".join(["| Option | Meaning |", "|---|---|", *rows]) if rows else ""
    links = [
        f"Options as for [`{first}`](#{first.replace(' ', '-')}): {', '.join(flags)}."
        for first, flags in shared.items()
    ]
    return "\n\n".join(
        filter(None, [f"## {name}", f"    {' '.join([name, *arguments])}", prose, table, "\n".join(links)])
    )


def render(page):
    """A command with no section yet gets one at the end, with its own help as the prose."""
    head, *sections = page.split("\n## ")
    prose = {name: _GENERATED.sub("", rest).strip() for name, _, rest in (each.partition("\n") for each in sections)}
    commands, first_uses = dict(list_commands()), {}
    prose |= {name: " ".join(command.help.split()) for name, command in commands.items() if name not in prose}
    written = [_write_section(name, commands[name], text, first_uses) for name, text in prose.items()]
    return "\n\n".join([head.strip(), *written]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(PAGE.read_text()))
