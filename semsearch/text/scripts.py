"""Writing systems, as ranges for the character classes of regular expressions."""

LATIN = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u1e00-\u1eff"
# Thai to Khmer, kana, Chinese and Korean. Spaces do not mark these scripts' words.
UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not letters to Python
