"""Whether a model can read a passage. Unrelated texts that it cannot read would get nearly the same vector."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

# For each script: a pattern of its words, some everyday ones, and the tokens per character that mean "spelled out".
_PROBES = (
    ("[\u0400-\u052f]+", "сегодня хорошая погода люди работают город время вопрос", 0.5),
    ("[\u0370-\u03ff\u1f00-\u1fff]{3,}", "σήμερα καιρός άνθρωποι δουλειά πόλη χρόνος ερώτηση", 0.5),  # fewer: a formula
    ("[\u0531-\u0587]+", "այսօր եղանակ մարդիկ աշխատանք քաղաք ժամանակ", 0.5),
    ("[\u05d0-\u05ea]+", "היום אנשים עבודה ממשלה שאלה ילדים", 0.5),
    ("[\u0620-\u06d3]+", "اليوم الناس العمل المدينة الوقت السؤال", 0.5),
    ("[\u0900-\u0963]+", "मौसम लोग काम शहर समय सवाल सरकार", 0.5),
    ("[\u0980-\u09e3]+", "মানুষ কাজ শহর সময় সরকার", 0.5),
    ("[\u0b80-\u0bd7]+", "இன்று மக்கள் வேலை நகரம் நேரம்", 0.5),
    ("[\u0e01-\u0e4e]+", "วันนี้ อากาศ ทำงาน เมือง เวลา", 0.5),
    ("[\u10a0-\u10ff]+", "დღეს ამინდი ხალხი ქალაქი დრო", 0.5),
    ("[\u3041-\u30fa\u30fc]+", "ありがとう これから しています ニュース システム", 0.7),
    # One token for each of these characters is the usual way to read them.
    ("[\u3400-\u9fff]+", "学生世界文化政府社会医院城市研究教育家庭健康安全食品", 1.2),
    ("[\uac00-\ud7af]+", "오늘 날씨 사람 도시 시간 질문", 1.5),
)
_MULTILINGUAL_SCRIPTS = 4  # a model with words in so many scripts has learnt the others too, however it splits them
_LETTER = re.compile(r"[^\W\d_]")


class Readability:
    """What one tokenizer cannot read: words that it does not know, and scripts that it only spells out."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self.unknown_id: int | None = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "<unk>")

    def is_spelled_out(self, text: str) -> bool:
        """Return whether half of the letters are in scripts for which the tokenizer has single letters at best."""
        if text.isascii() or not self._spelled_words:
            return False
        rest = self._spelled_words.sub("", text)
        return len(rest) < len(text) and len(text) - len(rest) >= len(_LETTER.findall(rest))

    def knows_words(self, text: str, encoding: Encoding, first: int = 0) -> bool:
        """Return whether most of the word tokens from `first` on are known. With no words, all tokens must be."""
        ids = encoding.ids[first:]
        if self.unknown_id not in ids:
            return bool(ids)
        unknown = [
            id == self.unknown_id
            for id, (start, end) in zip(ids, encoding.offsets[first:], strict=True)
            if any(map(str.isalnum, text[start:end]))
        ]
        return 2 * sum(unknown) < len(unknown)

    @cached_property
    def _spelled_words(self) -> re.Pattern[str] | None:
        spelled = []
        for pattern, words, tokens_per_character in _PROBES:
            ids = self._tokenizer.encode(words, add_special_tokens=False).ids
            if self.unknown_id in ids or len(ids) >= tokens_per_character * len(words.replace(" ", "")):
                spelled.append(pattern)
        return re.compile("|".join(spelled)) if len(_PROBES) - len(spelled) < _MULTILINGUAL_SCRIPTS else None
