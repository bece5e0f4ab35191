"""Checks composite groups, which require several lists, tables or reports on one page, each in its own section."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise

from evaluation.core.errors import printable
from evaluation.families.fetch.acceptance import fields, markdown
from evaluation.families.fetch.acceptance.contracts import name_records
from evaluation.families.fetch.acceptance.findings import Finding, Record, count_records, quote
from evaluation.families.fetch.acceptance.links import LinkReader, find_candidates, list_following_texts
from evaluation.families.fetch.acceptance.listings import make_record, merge_repeats
from evaluation.families.fetch.acceptance.normalise import key
from evaluation.families.fetch.acceptance.patterns import LINES, Pattern, name_groups
from evaluation.families.fetch.acceptance.records import read_records
from evaluation.families.fetch.acceptance.response import Answer
from evaluation.families.fetch.acceptance.schema import Group

_MAX_HEADING_LENGTH = 500


def _find_boundary(pattern: str, text: str, after: int) -> tuple[int, int] | None:
    """Return the span of a pattern's first match from `after`, preferring a match on a heading line."""
    spans = [found.span() for found in Pattern(pattern, LINES).find_all(text) if found.start() >= after]

    def is_on_heading(span: tuple[int, int]) -> bool:
        line_start = text.rfind("\n", max(span[0] - _MAX_HEADING_LENGTH, 0), span[0]) + 1
        return (line_start > 0 or span[0] <= _MAX_HEADING_LENGTH) and bool(markdown.HEADING.match(text, line_start))

    return next(filter(is_on_heading, spans), spans[0] if spans else None)


def check_group(group: Group, answer: Answer) -> Finding:
    text = answer.marked
    start = _find_boundary(group.start_pattern, text, 0) if group.start_pattern else (0, 0)
    end = _find_boundary(group.end_pattern, text, start[1]) if group.end_pattern and start else (len(text), 0)
    section = text[start[0] : end[0]] if start and end else ""
    if group.kind == "literals":
        finding = _check_literals(group, section)
    elif group.kind == "field_report":
        finding = _check_report(group, section)
    else:
        noun = "table_row" if "table" in group.kind else group.kind
        label = f"has {name_records(group.minimum_records, noun)} or more"
        finding = count_records("group", label, _read_group(group, section, answer), group.minimum_records, group.id)
    if not start or not end:
        unmatched = printable((group.end_pattern if start else group.start_pattern) or "")
        finding = replace(finding, detail=f"Its section is empty, since nothing matches {unmatched}")
    return replace(finding, label=f"{quote(group.id)} {finding.label}")


def _check_literals(group: Group, section: str) -> Finding:
    text = key(markdown.strip_marks(section))
    missing = [literal for literal in group.required_literals if key(literal) not in text]
    found = [literal for literal in group.required_literals if literal not in missing]
    detail = f"Missing {quote(*missing)}." if missing else ""
    return Finding("group", f"has {quote(*group.required_literals)}", not missing, detail, group.id, found)


def _check_report(group: Group, section: str) -> Finding:
    text = markdown.strip_marks(section)
    found = {}
    for field in group.required_fields:
        fixed = group.fixed_values.get(field.id)
        fitting = (value for value in fields.find_labelled(field, text) if fixed is None or key(value) == key(fixed))
        found[field.id] = next(fitting, "")
    missing = [name for name, value in found.items() if not value]
    detail = f"No valid value for {quote(*missing)}." if missing else ""
    record = Record(found, (), [f"no valid {name}" for name in missing])
    return Finding(
        "group", f"reports {quote(*found)}", not missing, detail, group.id, list(found.values()), records=[record]
    )


def _read_group(group: Group, section: str, answer: Answer) -> list[Record]:
    if group.kind == "name_description":
        return read_records(group.kind, section)
    reader = LinkReader(group, answer.base_url)
    if group.kind == "named_link":
        return merge_repeats(list(_read_links(group, section, reader, answer.anchors)))
    return [
        record for grid in markdown.find_tables(section) for record in _read_table(group, grid, reader, answer.anchors)
    ]


def _read_links(group: Group, section: str, reader: LinkReader, anchors: Collection[str]) -> Iterator[Record]:
    """Yield a record for each link. With a `record_line_pattern`, each matching line starts a record instead.

    That record takes the first valid link before the next matching line.
    """
    pieces = [section]
    if group.record_line_pattern:
        lines = section.split("\n")
        pattern = Pattern(group.record_line_pattern, LINES)
        starts = [number for number, line in enumerate(lines) if pattern.search(line)]
        pieces = ["\n".join(lines[start:stop]) for start, stop in pairwise([*starts, len(lines)])]
    for piece in pieces:
        entries = reader.read(find_candidates(piece, anchors, in_prose=bool(group.record_line_pattern)))
        if group.record_line_pattern:
            entries = [entry for entry in entries if not entry.fault][:1]
        for entry, following in zip(entries, list_following_texts(entries, piece), strict=True):
            text = markdown.strip_marks(following) if group.required_fields else ""
            yield make_record(entry, fields.find_fields(group.required_fields, text))


def _read_table(group: Group, grid: markdown.Grid, reader: LinkReader, anchors: Collection[str]) -> Iterator[Record]:
    header = [key(markdown.read_cell(cell)) for cell in grid.header]
    indices = {column.id: fields.find_column(column.labels, header) for column in group.required_columns}
    combined = [(fields.find_column(each.aliases, header), each.pattern) for each in group.combined_columns]
    splits = [(index, pattern) for index, pattern in combined if index is not None]
    from_splits = set[str]().union(*(name_groups(pattern) for _, pattern in splits))
    if any(index is None and name not in from_splits for name, index in indices.items()):
        return
    for row in grid.rows:
        written = {
            name: row[index] if index is not None and index < len(row) else "" for name, index in indices.items()
        }
        cells = {name: markdown.read_cell(cell) for name, cell in written.items()}
        for index, pattern in splits:
            if index < len(row) and (found := Pattern(pattern, LINES).fullmatch(markdown.read_cell(row[index]))):
                cells |= {name: part.strip() for name, part in found.groupdict("").items() if name in cells}
        faults = [
            f"no valid {column.id}"
            for column in group.required_columns
            if not fields.is_valid(column, cells[column.id])
        ]
        identity = {key(cells.get(group.identity_column, ""))}
        if group.kind == "linked_table":
            links = find_candidates(written[group.link_column], anchors, in_prose=True)
            identity = {entry.identity for entry in reader.read(links)}
            faults += [] if len(identity) == 1 else ["not exactly one allowed link"]
        yield Record(cells, tuple(identity), faults)
