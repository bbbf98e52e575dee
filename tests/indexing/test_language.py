"""A new index suits itself to the language of its first texts."""

import pytest
from support import CORPUS, MINILM, MULTILINGUAL

from semsearch import Index, SemsearchError

GERMAN = [
    "Ein Mann isst zum Mittagessen einen Teller Nudeln mit Tomatensoße.",
    "Die Kinder spielen am Nachmittag auf der Wiese hinter den alten Häusern.",
    "Wegen des starken Regens fällt der Zug nach Hamburg heute leider aus.",
    "Die Aktienkurse sind nach der Rede der Präsidentin deutlich gefallen.",
]
RUSSIAN = ["Мужчина ест макароны на обед.", "Дети играют в парке после школы.", "Поезд отменили из-за сильного дождя."]


@pytest.mark.parametrize(("texts", "language"), [(GERMAN, "de"), (RUSSIAN, "ru")])
def test_other_languages_get_the_multilingual_model(tmp_path, texts, language):
    with Index.open(tmp_path, create=True) as index:
        [notice] = index.add(texts).notices
        assert MULTILINGUAL in notice
        assert (index.info().model.name.endswith(MULTILINGUAL), index.info().language) == (True, language)
        assert index.search("A man is eating pasta.")[0].text == texts[0]


def test_english_keeps_the_default_model_and_russian_is_unreadable_to_it(tmp_path):
    with Index.open(tmp_path, create=True) as index:
        assert (index.sync(CORPUS).notices, index.info().model.name) == ([], MINILM)
        with pytest.raises(SemsearchError, match=MULTILINGUAL):
            index.add(RUSSIAN)


def test_a_named_model_is_kept_and_keywords_still_follow_the_language(index):
    assert index.add(GERMAN).notices == []
    assert (index.info().model.name, index.search("Haus", mode="keyword")[0].text) == (MINILM, GERMAN[1])
