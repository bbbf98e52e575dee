"""Prepares an RTF file for anydoc, which would show its hidden text and drop its headers and comments."""

import re

_ASIDE = re.compile(rb"\{(?:\\\*)?\\(?:(?:header|footer)[lrf]?|annotation)(?![a-z])")
_HIDING = re.compile(rb"\\v1?(?![a-z\d])")
_TOKEN = re.compile(rb"\\(?P<word>[a-z]++)(?P<number>-?\d++)? ?|(?P<mark>[{}]|\\\*)|\\'..|\\.|[^\\{}]++", re.DOTALL)


def visible_rtf(content: bytes) -> bytes:
    """Return RTF without its hidden text, and with its headers, footers and comments relabelled as footnotes."""
    is_hidden = [False]  # in each open group

    def visible(token: re.Match[bytes]) -> bytes:
        match token["mark"] or token["word"]:
            case b"{":
                is_hidden.append(is_hidden[-1])
            case b"}" if len(is_hidden) > 1:
                is_hidden.pop()
            case b"v":
                is_hidden[-1] = token["number"] != b"0"
            case b"plain" | b"annotation":
                is_hidden[-1] = False
            case None | b"u" if is_hidden[-1]:  # text, or one Unicode character of it
                return b""
        return token[0]

    return _ASIDE.sub(rb"{\\footnote", _TOKEN.sub(visible, content) if _HIDING.search(content) else content)
