"""Everything that `semsearch` exports explains itself, and the reference page says the same."""

import dataclasses
import doctest
import inspect
import re
import runpy
import shutil
from importlib.metadata import version

import pytest
from support import CORPUS, ROOT

import semsearch
from semsearch import Document, Index

SCRIPT = runpy.run_path(str(ROOT / "scripts/reference.py"))
PUBLIC = dict(SCRIPT["public_objects"]())
CALLS = [name for name, exported in PUBLIC.items() if inspect.isroutine(exported)]
RECORDS = [name for name, kind in PUBLIC.items() if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")]
EXAMPLES = [name for name, exported in PUBLIC.items() if ">>>" in inspect.getdoc(exported)]


def described(name):
    """Return the names that a docstring describes, with those of the call that it refers to for the rest."""
    docstring = inspect.getdoc(PUBLIC[name])
    names = set(re.findall(r"^    (\w+): \S", docstring, re.M))
    if other := re.search(r"those of `([\w.]+)`", docstring):
        names |= described(other[1] if other[1] in PUBLIC else f"{name.rpartition('.')[0]}.{other[1]}")
    return names


def test_the_package_shows_its_names_and_version():
    assert set(dir(semsearch)) == {*semsearch.__all__, "__version__"}
    assert semsearch.__version__ == version("semsearch")


@pytest.mark.parametrize("name", CALLS)
def test_a_call_describes_each_of_its_parameters(name):
    parameters = SCRIPT["parameters_of"](PUBLIC[name])
    assert {parameter.name for parameter in parameters} <= described(name)
    assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters)


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_describes_each_of_its_fields(name):
    assert set(inspect.signature(PUBLIC[name]).parameters) <= described(name)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_gives_what_it_shows(name, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CORPUS, "corpus.txt")
    with Index.open("index", create=True, model=encoder) as index:
        index.add(
            [Document("A cheetah runs.", "7", {"kind": "animal"}), Document("Stocks fell.", "9", {"kind": "news"})]
        )
        names = {export: getattr(semsearch, export) for export in semsearch.__all__} | {"index": index}
        example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, None)
        assert doctest.DocTestRunner().run(example).failed == 0


def test_the_reference_page_is_current():
    assert SCRIPT["PAGE"].read_text(encoding="utf-8") == SCRIPT["render"](), "run `make reference`"
