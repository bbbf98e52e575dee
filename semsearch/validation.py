"""The limits on what a document may hold."""

from semsearch.errors import InputError

MAX_TEXT_CHARACTERS = 16_000_000


def check_text(text: object, what: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"{what} must be a string, not {type(text).__name__}")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"{what} has more than {MAX_TEXT_CHARACTERS:,} characters; split it")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(f"{what} is not valid Unicode at character {error.start}; decode it again") from None
