import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.core.errors import InputError
from evaluation.core.tasks import Reference, Task, hash_tasks
from evaluation.families.operator import OPERATOR
from evaluation.files.tables import TextFile
from evaluation.files.task_files import read_exclusions

ROWS = [
    {"id": "Shop--0", "question": 'Find "café; lamps", then stop.', "url": "https://shop.example/", "answer": "台灯"},
    {"id": "Town News--1", "question": "Two\nlines.", "url": "https://news.example/", "answer": "7"},
]
EXPECTED = [
    Task(id=row["id"], instruction=row["question"], start_url=row["url"], reference=Reference(answer=row["answer"]))
    for row in ROWS
]


def as_lines(rows=ROWS):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_csv(separator=",", header=tuple(ROWS[0]), rows=ROWS):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


def read(content, name="tasks.txt"):
    return OPERATOR.tasks.read(TextFile(name, content if isinstance(content, bytes) else content.encode()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [as_lines(), json.dumps(ROWS, indent=2), as_csv()], ids=["lines", "array", "csv"])
def test_encoding_and_line_ends_change_nothing(text, encoding, line_end):
    assert read(text.replace("\n", line_end).encode(encoding)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "\n\n" + as_lines().replace("\n", "\n \n"),
        as_lines([{key.upper(): value for key, value in row.items()} for row in ROWS]),
        as_csv(";"),
        as_csv("\t"),
        "sep=;\n" + as_csv(";"),
        "Our tasks, March\n,,,\n\n" + as_csv() + ",,,\n\n",
        as_csv(header=(" ID", "Question ", "Start URL", "Final answer")),
    ],
)
def test_files_as_people_save_them_give_the_same_tasks(text):
    assert read(text) == EXPECTED
    assert hash_tasks(read(text), 1) == hash_tasks(EXPECTED, 1)


def test_original_and_gaia_forms():
    original = {"web_name": "Shop", "id": "Shop--0", "ques": "Find it.", "web": "https://shop.example/"}
    gaia = {
        "task_id": "e1fc",
        "Level": 1,
        "Final answer": 17,
        "id": "level1-0",
        "web": "https://g.example",
        "ques": "?",
    }
    first, second = read(as_lines([original, gaia]))
    assert (first.instruction, first.start_url, first.facets) == ("Find it.", "https://shop.example/", {"site": "Shop"})
    assert (second.id, second.facets, second.reference.answer) == ("level1-0", {"level": "1"}, "17")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (as_lines() + '{"id": "x"}', 'tasks.txt:3: "question" is missing'),
        (as_lines() + '{"id": "x", ', "tasks.txt:3: is not valid JSON"),
        (as_lines() + '{"id": "webvoyager--Shop--0", "question": "?"}', 'tasks.txt:3: "id" repeats .* from line 1'),
        (as_lines() + '{"id": "../x", "question": "?"}', 'tasks.txt:3: "id" should be printable'),
        (as_lines() + "[1]", "tasks.txt:3: should be a JSON object"),
        (as_lines() + '{"id":' + "[" * 5000, "tasks.txt:3: is nested more than 200"),
        ('[\n{"id": "a", "question": "?"},\n\n{"id": "b"}]', 'tasks.txt:4: "question" is missing'),
        (as_csv() + "x,,,", 'tasks.txt:5: "question" is missing'),
        (as_csv() + "x,a,b,c,d", "tasks.txt:5: has 5 cells under 4 headings"),
        (as_csv() + 'x,"never closed', "tasks.txt:5: is not valid CSV"),
        ("id,question\n1,Привет".encode("cp1251"), "tasks.txt:2: is not UTF-8"),
        ("a,b\n1,2", "tasks.txt:1: has no header row"),
        ("id,question\n", "has no rows"),
        ('{"id": "a", "reason": "", "excluded": true}', "is a list of exclusions"),
    ],
)
def test_problem_names_file_line_and_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.text(st.characters(exclude_categories=("Cs", "Cc")), min_size=1).filter(lambda text: text == text.strip()))
def test_any_question_survives_every_form(question):
    rows = [{**ROWS[0], "question": question}]
    for text in (as_lines(rows), as_csv(rows=rows), as_csv(";", rows=rows)):
        assert read(text)[0].instruction == question


@given(st.sampled_from([as_lines(), as_csv()]), st.integers(0, 150), st.binary(max_size=8))
def test_any_damage_gives_tasks_or_a_message(text, place, noise):
    content = text.encode()
    with suppress(InputError):
        assert read(content[:place] + noise + content[place + 2 :])


@pytest.mark.parametrize("content", ["id\na\nb c\n", "Left out\r\n\r\nTask ID\r\na\r\n\r\nb c", "id;\na;\nb c;\n"])
def test_one_column_of_ids_is_an_exclusion_list(content):
    assert read_exclusions(TextFile("ids.csv", content.encode("utf-8-sig"))) == {"a": "", "b c": ""}


def test_ids_with_no_heading_are_refused_as_an_exclusion_list():
    with pytest.raises(InputError, match='no header row such as "id"'):
        read_exclusions(TextFile("ids.csv", b"a\nb\n"))


def test_an_unknown_column_beside_the_ids_is_named_as_the_cause():
    with pytest.raises(InputError, match=r"has other columns .*remarks"):
        read_exclusions(TextFile("ids.csv", b"id,Remarks\na,checked\n"))


def test_real_task_files(real_data):
    def ids(name):
        return [OPERATOR.tasks.match_id(task.id) for task in OPERATOR.tasks.read(TextFile.read(real_data / name))]

    assert len(ids("webvoyager.jsonl")) == 643
    assert sorted(ids("webvoyager.jsonl")) == sorted(ids("WebVoyager_data.jsonl"))
    assert len(ids("webvoyager_simple.jsonl")) == 30
    assert len(read_exclusions(TextFile.read(real_data / "webvoyager_excluded.jsonl"))) == 51
