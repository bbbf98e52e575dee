"""Patterns for the definitions of each programming language.

Patterns stand in for parsers, whose grammars would add tens of megabytes and take longer than all the rest of cutting.
Each matches at a line's first word, and has one group: the name. Repeats are bounded or possessive, for linear time.
No group repeats possessively, which Python matches wrongly before 3.11.5.
"""

import re
from dataclasses import dataclass
from functools import cached_property

_NAME = r"[\w$]++"
_GENERICS = r"(?:<(?:[^<>\n]{1,200}+|<(?:[^<>\n]{1,200}+|<[^<>\n]{0,200}+>){0,9}>){0,19}>)?"
_PARAMETERS = r"\((?:[^()]{1,400}+|\([^()]{0,200}+\)){0,9}\)"
_MODIFIERS = r"""(?:(?:abstract|actual|annotation|async|case|companion|convenience|data|declare|default|export|
    expect|external|file|fileprivate|final|implicit|indirect|infix|inline|inner|internal|local|mutating|new|nonisolated|
    open|operator|override|partial|private|protected|public|readonly|ref|required|sealed|static|suspend|tailrec|typedef|
    unsafe|value|@\w++(?:\([^()\n]{0,200}+\))?)(?:\[\w++\])?[ ]++){0,9}"""
_NOT_A_STATEMENT = r"""(?!(?:assert|await|case|catch|do|else|elseif|fixed|for|foreach|function|goto|if|lock|new|
    return|sizeof|switch|synchronized(?=[ ]?\()|throw|try|using|when|while|with|yield)\b)"""
_BARE_METHOD = rf"{_NOT_A_STATEMENT}({_NAME}){_GENERICS}[ ]?{_PARAMETERS}\s{{0,40}}+(?::[^;{{\n]{{1,200}}+)?\{{"
_ARROW = rf"(?:async[ ]?)?(?:function\b|{_GENERICS}(?:{_PARAMETERS}|{_NAME})(?::[^=\n]{{1,200}}+)?[ ]?=>)"
_RUST_MODIFIERS = r"""(?:pub(?:\([\w: ]++\))?[ ])?(?:(?:async|const(?=[ ](?:fn|unsafe|async))|default|unsafe|
    extern(?:[ ]"\w++")?)[ ]){0,4}"""

_TRIPLE_QUOTED = r'"""(?s:.*?)(?:"""|\Z)'
_BLOCK_COMMENT = r"\n[ \t]*+/\*(?s:.*?)(?:\*/|\Z)"
_HEREDOC = r"""(?<![\w)])<<[-~<]?['"]?(?P<tag>[A-Z_]{2,40}+)['"]?(?s:.*?)(?:\n[ \t]*+(?P=tag)\b|\Z)"""
# Comments and short strings are stepped over, since they may hold three quotation marks.
_PYTHON_STRING = r"""(?:[^"'\#]++|\#.*+|"(?!"")(?:[^"\\\n]++|\\(?s:.))*"?|'(?!'')(?:[^'\\\n]++|\\(?s:.))*'?){0,999}
    (?P<hidden>"{3}(?:[^"\\]++|\\(?s:.)|"(?!""))*(?:"{3})?|'{3}(?:[^'\\]++|\\(?s:.)|'(?!''))*(?:'{3})?)?"""


@dataclass(frozen=True)
class Syntax:
    """How a language defines things."""

    suffixes: str
    containers: tuple[str, ...]  # classes and the like, whose members are definitions too
    functions: tuple[str, ...]  # and all else whose inside is not cut
    hides: str = _BLOCK_COMMENT  # long strings and comments, which may hold what looks like a definition
    # Lines that belong to a definition though they are indented no further, such as its brace or a label.
    continues: str = r"[{)\]>:\#]|/[/*]|where\b|\w++:\s"

    @cached_property
    def definition(self) -> re.Pattern[str]:
        """Return the pattern of a line feed and a definition. Group 1 is its indentation, and the last its name."""
        return re.compile(rf"\n([ \t]*+)(?=[\w@$~*\#(])(?:{'|'.join(self.containers + self.functions)})", re.VERBOSE)

    def is_container(self, match: re.Match[str]) -> bool:
        """Return whether a match of `definition` is a class or the like."""
        return (match.lastindex or 0) <= 1 + len(self.containers)

    @cached_property
    def hidden(self) -> re.Pattern[str]:
        """Return the pattern whose group `hidden` is a long string or comment."""
        return re.compile(self.hides if "<hidden>" in self.hides else f"(?P<hidden>{self.hides})", re.VERBOSE)


_SYNTAXES = (
    Syntax(
        "py pyi pyx bzl gd",
        (r"(?:cdef[ ])?class[ ]++(\w++)",),
        (r"(?:async[ ]++)?(?:def|func)[ ]++(\w++)",),
        hides=_PYTHON_STRING,
        continues=r"[)\]\#]",
    ),
    Syntax(
        "js jsx mjs cjs ts tsx mts cts vue svelte astro",
        (rf"{_MODIFIERS}(?:const[ ]{_NAME}[ ]=[ ])?(?:class|namespace)[ ]++(?!extends\b)({_NAME})",),
        (
            rf"(?:module\.exports[ ]=[ ])?{_MODIFIERS}function[ *]++({_NAME})",
            rf"{_MODIFIERS}(?:interface|type|(?:const[ ])?enum)[ ]({_NAME})(?=[ ]?[<={{]|[ ]extends)",
            rf"{_MODIFIERS}(?:(?:const|let|var)[ ])?\#?([\w$.]++)(?::[^=\n]{{1,200}}+)?[ ]?[=:][ ]?{_ARROW}",
            rf"export[ ](?:const|let)[ ]({_NAME})",
            rf"{_MODIFIERS}(?:[gs]et[ ]|\*[ ]?)?\#?{_BARE_METHOD}",
        ),
    ),
    Syntax(
        "go",
        (),
        (r"func[ ]((?:\([^()\n]{1,200}+\)[ ])?\w++)(?=[(\[])", r"type[ ](\w++)"),
        hides=rf"{_BLOCK_COMMENT}|(?<=[ (])`[^`]*+`",
    ),
    Syntax(
        "rs",
        (
            rf"{_RUST_MODIFIERS}(?:trait|mod(?=[ ]\w++[ ]\{{))[ ](\w++)",
            rf"""{_RUST_MODIFIERS}impl\b{_GENERICS}[ ](?:[^{{\n]{{1,200}}?\sfor[ ]|[^{{\n]{{1,200}}+\n[ ]++for[ ])?
                [&(\[]?(?:'\w++[ ])?(?:mut[ ]|dyn[ ])?(?:\w++::){{0,9}}\$?(\w++)""",
        ),
        (rf"{_RUST_MODIFIERS}(?:fn|struct|enum|union|macro_rules!)[ ](\w++)",),
    ),
    Syntax(
        "java cs c h cc cpp cxx hh hpp hxx ipp cu cuh m mm dart groovy gradle glsl",
        (
            rf"""(?:template[ ]?{_GENERICS}[ ])?{_MODIFIERS}(?:class|struct|union|@?interface|enum|record|mixin)[ ]
                (?:class[ ]|struct[ ]|[A-Z_]++[ ](?=[A-Z]))?(\w++)(?![ ]?[;*]|[ ]\w++[ ]?[(;=\[,])""",
        ),
        (
            # At least one word, the type, comes before the name.
            rf"""{_NOT_A_STATEMENT}(?:@\w++[ ])?
                (?:(?:[\w:.]++{_GENERICS}|(?=<){_GENERICS}|\([\w ,<>?\[\]]{{1,200}}+\))
                [\[\],?*&]{{0,9}}+[ ][ *&]*+){{1,9}}
                {_NOT_A_STATEMENT}((?:\w++{_GENERICS}(?:::|\.)){{0,9}}~?\w++){_GENERICS}[ ]?\(""",
            r"((?:\w++::){1,9}~?\w++)\((?![^\n]{0,400};)",
            rf"~?{_BARE_METHOD}",
        ),
        hides=rf"{_BLOCK_COMMENT}|(?<=[ ($]){_TRIPLE_QUOTED}",
    ),
    Syntax(
        "kt kts swift scala sc php zig sol jl nim v pl pm ps1",
        (
            rf"""{_MODIFIERS}(?:enum[ ](?=class)|fun[ ](?=interface))?
                (?:actor|class|contract|enum|extension|interface|object|protocol|struct|trait)[ ]
                (?!func\b|var\b)(\w++)""",
        ),
        (
            rf"""{_MODIFIERS}(?:class[ ]|pub[ ])?(?:def|fn|fun|func|function|proc|sub)[ ]&?{_GENERICS}[ ]?
                ((?:\w++{_GENERICS}\.)?[\w-]++)""",
            rf"{_MODIFIERS}(init|constructor)\??\(",
        ),
        hides=f"{_BLOCK_COMMENT}|{_TRIPLE_QUOTED}|{_HEREDOC}",
    ),
    Syntax(
        "rb rake cr ex exs",
        (r"(?:class|module|defmodule|defprotocol|defimpl)[ ]([A-Z][\w:.]*+)",),
        (r"(?:private[ ])?def(?:p|macrop?|guardp?|delegate)?[ ](?:self\.)?([\w.]++[?!]?|[\[\]<=>+*/%-]++)",),
        hides=rf"{_TRIPLE_QUOTED}|{_HEREDOC}|\n=begin(?s:.*?)(?:\n=end|\Z)",
        continues=r"[)\]\#]|(?:rescue|ensure|else|catch|after|when)\b",
    ),
    Syntax(
        "lua r",
        (),
        (r"(?:local[ ])?function[ ]([\w.:]++)", r"(?:local[ ])?([\w.]++)[ ]?(?:=|<-)[ ]?function\b"),
        hides=r"--\[\[(?s:.*?)(?:\]\]|\Z)",
    ),
    Syntax("sh bash zsh fish", (), (r"function[ ]([\w:.-]++)", r"([\w:.-]++)[ ]?\(\)"), hides=_HEREDOC),
)
_BY_SUFFIX = {suffix: syntax for syntax in _SYNTAXES for suffix in syntax.suffixes.split()}


def syntax_for(path: str) -> Syntax | None:
    """Return the syntax that a file's suffix names, looking through `.gz`."""
    _, dot, suffix = path.lower().removesuffix(".gz").rpartition(".")
    return _BY_SUFFIX.get(suffix) if dot else None
