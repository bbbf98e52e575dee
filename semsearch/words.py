"""The words of a text, as people would list them."""

import re

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{2}|[^\W_\u3040-\u30ff\u3400-\u9fff]{2,}")
STOP_WORDS = frozenset(
    """
    a about after all also am an and any are as at be because been before being between both but by can could did
    didn do does doesn doing don each for from had has hasn have haven having he her here him his how i if in into is
    isn it its just ll me my no nor not of on or other our re s she should so some such t than that the their them
    then there these they this those through to too us ve very was wasn we were what when where which while who whom
    why will with would you your
    """.split()  # noqa: SIM905
)


def content_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in STOP_WORDS]
