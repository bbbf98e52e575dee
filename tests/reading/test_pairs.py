import pytest

from semsearch import SemsearchError
from semsearch.reading.pairs import Columns, Pair, read_pairs

EXPECTED = [Pair("A café opens.", "A shop opens.", 3.5), Pair("Rain falls.", "Cats purr.", 0)]


def read(tmp_path, content, kind="sts", name="pairs.csv", **columns):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_pairs(tmp_path / name, [kind], Columns(**columns))


@pytest.mark.parametrize(
    ("path", "kind", "count"),
    [
        ("stsb/sts-train.csv", "sts", 5749),
        ("stsb/sts-dev.csv", "sts", 1500),
        ("stsb/sts-test.csv", "sts", 1379),
        ("stsb-glue/dev.tsv", "sts", 1500),
        ("stsb-csv/stsb-de-test.csv", "sts", 1379),
        ("sts16", "sts", 1186),
        ("nli/snli_1.0_dev.jsonl.gz", "nli", 9842),
        ("scifact", "pairs", 919),
    ],
)
def test_public_layouts(data, path, kind, count):
    assert len(read_pairs(data / path, [kind]).pairs) == count


def test_multinli_layout(data):
    file = data / "nli/multinli-layout.txt"
    dataset = read_pairs(file, ["nli"])
    assert len(dataset.pairs) + dataset.unscored == len(file.read_text().splitlines()) - 1
    assert 'called "The Alien", based' in dataset.pairs[0].first


@pytest.mark.parametrize(
    "content",
    [
        "A café opens.,A shop opens.,3.5\nRain falls.,Cats purr.,0\n",
        "3.5\tA café opens.\tA shop opens.\n0\tRain falls.\tCats purr.\n",
        "My pairs\r\n\r\nA café opens.;A shop opens.;3,5\r\nRain falls.;Cats purr.;0\r\n".encode("cp1252"),
        "Scores,,\nScore,Sentence 1,Sentence 2\n3.5,A café opens.,A shop opens.\n,,\n0,Rain falls.,Cats purr.",
        "text_a|text_b|label\nA café opens.|A shop opens.|3.5\nRain falls.|Cats purr.|0".encode("utf-16"),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content).pairs == EXPECTED


def test_sick_serves_both_tasks(tmp_path):
    sick = (
        "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n1\tUp.\tDown.\t3.2\tCONTRADICTION\n"
    )
    assert read(tmp_path, sick, name="SICK.txt").pairs == [Pair("Up.", "Down.", 3.2)]
    assert read(tmp_path, sick, "nli", name="SICK.txt").pairs == [Pair("Up.", "Down.", 0)]


def test_unusual_names_need_flags(tmp_path):
    content = "eins,zwei,note\nA café opens.,A shop opens.,3.5\nRain falls.,Cats purr.,0\nNo,score,\n"
    with pytest.raises(SemsearchError, match="eins, zwei, note; name them with --first, --second and --score"):
        read(tmp_path, content)
    assert read(tmp_path, content, first="EINS", second="2", third="note")[2:] == (EXPECTED, 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [("Up.,,3", "a text is missing"), ("Up.,Down.,high", "not a number"), ("Up.,Down.,nan", "not a number")],
)
def test_no_scored_row_is_dropped(tmp_path, row, message):
    with pytest.raises(SemsearchError, match=f"line 3: .*{message}"):
        read(tmp_path, f"sentence1,sentence2,score\na,b,1\n{row}\n")


def test_numbered_labels_are_never_guessed(tmp_path):
    content = "premise,hypothesis,label\nUp.,Down.,2\nUp.,Odd.,-1\n"
    with pytest.raises(SemsearchError, match="--labels"):
        read(tmp_path, content, "nli")
    dataset = read(tmp_path, content, "nli", labels=["entailment", "neutral", "contradiction"])
    assert dataset[2:] == ([Pair("Up.", "Down.", 0)], 1)
