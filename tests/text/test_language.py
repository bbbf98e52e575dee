import csv
import json

import pytest

from semsearch.text.language import detect_language

GERMAN = "Der Hund schläft den ganzen Tag im Garten."
ENGLISH = "A dog sleeps all day long in a garden."


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (GERMAN, "de"),
        ("Le chien dort toute la journée dans le jardin.", "fr"),
        ("El perro duerme todo el día en el jardín.", "es"),
        ("Собака весь день спит в саду.", "ru"),
        ("Ο σκύλος κοιμάται όλη μέρα στον κήπο.", "el"),
        ("ينام الكلب طوال اليوم في الحديقة.", "ar"),
        ("कुत्ता पूरे दिन बगीचे में सोता है।", "hi"),
        ("这只狗整天在花园里睡觉。", "zh"),
    ],
)
def test_one_sentence_tells_its_language(text, language):
    assert detect_language([text]) == language


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["", " \n", "12 34", "🍝", "\ud800"],
        ["cat"],
        ["pasta carbonara"],
        ["fix typo", "bump deps", "login error", "alpha beta gamma"],
        ["De'Longhi Magnifica Evo", "Volkswagen Golf GTI", "Sony WH-1000XM5", "José García López"] * 20,
        [f"2024-03-0{day} 12:00:01 WARN kube-proxy conn reset peer=10.0.0.{day} errno 104" for day in range(9)],
        ["Lorem ipsum dolor sit amet, consectetur adipiscing elit."],
        ["The angle α is twice β, so Δ = 0."],
        ["def laden(pfad):\n    # liest die Datei\n    return json.loads(open(pfad).read(), object_hook=Eintrag)"],
    ],
)
def test_names_code_logs_and_terse_english_count_as_english(texts):
    assert detect_language(texts) == "en"


def test_the_majority_decides_wherever_it_stands():
    assert detect_language([ENGLISH] * 3000 + [GERMAN] * 7000) == "de"
    assert detect_language([GERMAN] * 3000 + [ENGLISH] * 7000) == "en"
    assert detect_language([f"{ENGLISH}\n" * 3000 + f"{GERMAN}\n" * 100_000]) == "de"


@pytest.mark.parametrize("language", ["en", "de", "ru", "zh"])
@pytest.mark.parametrize("file", ["corpus.jsonl", "queries.jsonl"])
def test_xquad(data, language, file):
    lines = (data / f"xquad-{language}" / file).read_text("utf-8").splitlines()
    assert detect_language(json.loads(line)["text"] for line in lines) == language


def test_repositories_and_support_questions_are_english(data):
    for repository in (data / "code").iterdir():
        files = [path for path in sorted((repository / "files").rglob("*")) if path.is_file()]
        assert detect_language([path.read_text("utf-8") for path in files]) == "en"
    with (data / "banking77" / "test.csv").open(encoding="utf-8", newline="") as file:
        assert detect_language([row[0] for row in csv.reader(file)]) == "en"
