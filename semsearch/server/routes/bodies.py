"""What the bodies of all the routes have in common."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

MAX_BATCH = 2048
MAX_LISTED = 1000
EXAMPLE_ID = "semsearch-example"  # the examples in /docs write only to this document

Filter = Annotated[dict[str, Any] | str | None, Field(description='A filter, as in "year>=2020", or as a dictionary.')]
Matches = Annotated[
    list[tuple[int, int]] | None,
    Field(
        description="The start and end, in code points, of each word in `text` that matches the query.",
        exclude_if=lambda spans: spans is None,
    ),
]
Suggestion = Annotated[str | None, Field(description="Why nothing was found, where that is known.")]
Warnings = Annotated[list[str], Field(description="Why the result may not be what was meant.")]


class Body(BaseModel):
    """A request. Unknown keys are refused, since a misspelt `where` must not widen a search or a delete."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def example(**body: Any) -> ConfigDict:
    """Return the settings that make /docs show this body."""
    return ConfigDict(json_schema_extra={"examples": [body]})
