"""Files as people really save them, from `index` to the command that shows the result."""

import json
import shutil
from pathlib import Path

import pytest
from support import write_files

CASES = Path(__file__).parents[1] / "cases"


def records(cli, *arguments):
    return json.loads(cli(*arguments, "--format", "json").stdout)


def case(name):
    return next(CASES.glob(f"*/{name}"))


@pytest.mark.parametrize(
    ("name", "where", "count"),
    [
        ("type-title.csv", None, 7),
        ("noheader.csv", None, 3),
        ("sheets-differ.xlsx", None, 4),
        ("thousands.csv", "preis<100", 0),
        ("merged.xlsx", "team=billing", 3),
        ("text-numbers.xlsx", "price>100", 3),
        ("zero-format.xlsx", "zip=02134", 1),
        ("mixed-dates.csv", "date>=2024-06-01", 3),
        ("mixed-dates.csv", "price>100", 2),
    ],
)
def test_rows_are_stored_and_filtered(cli, name, where, count):
    cli("index", case(name))
    assert len(records(cli, "list", *(["--where", where] if where else []))) == count


def test_an_issue_tracker_export(cli):
    cli("index", case("jira.csv"), "--text", "Summary", "--text", "Description", "--id", "Issue key")
    for where in ("Labels=urgent", "Created>=2025-01-01"):
        assert len(records(cli, "list", "--where", where)) == 2


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("footnote.docx", ["Svalbard", "maritime"]),
        ("header-footer.docx", ["KX4471"]),
        ("equation.docx", ["revenue"]),
        ("filled-form.pdf", ["hailstones"]),
        ("hyphen.pdf", ['"third party"', "COVID"]),
        ("br-in-pre.html", ["rsync", "backup"]),
        ("mail.eml", ["thermostat"]),
    ],
)
def test_all_visible_text_is_found(cli, name, words):
    cli("index", case(name))
    for word in words:
        assert records(cli, "query", word, "--mode", "keyword"), word


@pytest.mark.parametrize(
    ("name", "notice"), [("part-scanned.pdf", "pages 2 to 4 have no text"), ("formula.xlsx", "no saved value")]
)
def test_what_is_missing_is_named(cli, name, notice):
    assert notice in cli("index", case(name)).stderr


def test_a_notebook_hit_names_its_cell(cli):
    cli("index", case("notebook.ipynb"))
    assert records(cli, "query", "why do customers leave")[0]["place"] == "cell 1"
    assert records(cli, "info")["passages"] <= 3


def test_a_json_object_with_a_list_of_tags_is_one_document(cli):
    Path("folder").mkdir()
    shutil.copy(case("recipe.json"), "folder")
    cli("index", "folder")
    assert len(records(cli, "list")) == len(records(cli, "query", "cumin", "--mode", "keyword")) == 1


def test_rows_that_repeat_are_duplicates_with_their_lines(cli):
    cli("index", case("repeats.csv"))
    [group] = records(cli, "duplicates")
    assert len({group["line"], *(member["line"] for member in group["duplicates"])}) == 3


def test_codes_come_back_as_typed(cli):
    cli("index", case("codes.csv"))
    exported = cli("export").stdout
    assert all(value in exported for value in ('"3.10"', '"+4915', '"1,2"'))


def test_a_dry_run_agrees_with_the_real_one(cli):
    files = {"note.txt": "A note.", "empty.txt": "", "id_rsa": "x", "prod.env": "A=1", "node_modules/a.js": "let a"}
    write_files(Path("folder"), files | {name: case(name).read_bytes() for name in ("talk.odt", "scan.docx")})
    dry = cli("index", "folder", "--dry-run", "--format", "json")
    actions = {Path(row["path"]).name: row["reason"] or row["action"] for row in json.loads(dry.stdout)}
    assert actions == dict.fromkeys(["note.txt", "empty.txt", "talk.odt", "scan.docx"], "read") | {
        "id_rsa": "key or certificate",
        "prod.env": "credentials",
        "node_modules": "dependencies",
    }
    assert not Path("indexes").exists()
    real = cli("index", "folder").stderr
    assert dry.stderr.splitlines()[0].removesuffix(".") in real
    assert "scan.docx" in real
    assert "decode" not in real
    assert sorted(Path(row["id"]).name for row in records(cli, "list")) == ["note.txt", "talk.odt"]
