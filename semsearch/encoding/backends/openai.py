"""The back end for `openai:NAME`: any server that speaks OpenAI's embedding API, through the official client."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from semsearch._utils.batching import batched_by_weight
from semsearch._utils.threads import in_parallel
from semsearch.encoding.backends.protocol import Backend, OnDone, RuntimeOptions
from semsearch.encoding.backends.replies import ReplyJournal, identify
from semsearch.encoding.probe import PROBE_TEXTS, same_vectors
from semsearch.errors import ModelError, require_extra
from semsearch.types import Role, Vectors

if TYPE_CHECKING:
    from openai import OpenAI

RETRIES = 5  # the client's: it waits longer each time, or as long as the server asks
_DEFAULT_ADDRESS = "https://api.openai.com/v1"
_TIMEOUT_SECONDS = 300
_REQUESTS_AT_ONCE = 4
# The API takes 8,192 tokens in a text, and 2,048 texts or 300,000 tokens in a request. A token has at least one byte.
_TEXT_BYTES = 8000
_REQUEST_TEXTS = 256
_REQUEST_BYTES = 100_000


def load(name: str, options: RuntimeOptions) -> OpenAIBackend:
    """Return the back end for a name such as "openai:text-embedding-3-small"."""
    require_extra("openai", f'model "{name}" runs behind an API', "openai")
    options.refuse_client("a model behind an API")
    return OpenAIBackend(name)


class OpenAIBackend(Backend):
    """A model behind an API. The address and the key come from the environment, and go into no file or message."""

    max_length = 2048  # as the default chunking estimates them, which keeps a passage within `_TEXT_BYTES`

    def __init__(self, name: str) -> None:
        self._name, self._api_name = name, name.partition(":")[2]
        self._address = os.environ.get("OPENAI_BASE_URL", "").strip()
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not self._api_name.strip():
            raise ModelError(f'"{name}" names no model; give one, as in "openai:text-embedding-3-small"')
        if not (self._address or self._key):
            raise ModelError(f'model "{name}" needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own')
        self._clients: dict[int, OpenAI] = {}  # by process, since a forked child must not share connections
        self._probe = self._request(PROBE_TEXTS)
        self.model = identify(name, self._probe)

    def encode(self, texts: list[str], *, role: Role | None, bulk: bool, on_done: OnDone) -> Vectors:
        inputs = [_within_limits(text) for text in texts]
        journal, distinct = ReplyJournal(self.model), list(dict.fromkeys(inputs))
        vectors = {} if role == "query" else journal.recover(distinct)
        missing = [text for text in distinct if text not in vectors]
        batches = list(batched_by_weight(missing, _share_of_request, 1))
        on_done(len(texts) - len(missing))

        def request(batch: list[str]) -> None:
            # A probe text in every request notices a model that is swapped while a job or a server runs.
            reply = self._request([*batch, PROBE_TEXTS[0]])
            if not same_vectors(reply[-1], self._probe[0]):
                raise ModelError(f'the model behind "{self._name}" has changed while in use; restore it, or reindex')
            if len(batches) > 1 and role != "query":
                journal.keep(batch, reply[:-1])
            vectors.update(zip(batch, reply[:-1], strict=True))
            on_done(len(batch))

        in_parallel(request, batches, _REQUESTS_AT_ONCE)
        journal.discard()
        return np.array([vectors[text] for text in inputs], np.float32)

    def _request(self, texts: Sequence[str]) -> Vectors:
        """Return the texts' vectors from one request, which the client retries."""
        try:
            reply = self._client().embeddings.create(model=self._api_name, input=list(texts))
        except Exception as error:  # a bad address, key or reply raises errors that are not the client's
            raise self._failure(error) from None  # the cause may quote the key
        try:
            by_index = {item.index: item.embedding for item in reply.data}
            vectors = np.array([by_index[index] for index in range(len(texts))], np.float32)
            is_valid = len(reply.data) == len(texts) and vectors.ndim == 2 and vectors.size > 0
        except AttributeError, KeyError, TypeError, ValueError:
            is_valid = False
        if not (is_valid and np.isfinite(vectors).all()):
            raise ModelError(
                f'the API of "{self._name}" did not answer {len(texts)} texts with one finite vector for each index; '
                "check that OPENAI_BASE_URL is an embedding API's address, usually ending in /v1"
            )
        return vectors

    def _client(self) -> OpenAI:
        from openai import OpenAI

        if os.getpid() not in self._clients:
            self._clients[os.getpid()] = OpenAI(
                base_url=self._address or _DEFAULT_ADDRESS,
                api_key=self._key or "none",  # the client insists on one, though local servers need none
                max_retries=RETRIES,
                timeout=_TIMEOUT_SECONDS,
            )
        return self._clients[os.getpid()]

    def _failure(self, error: Any) -> ModelError:
        status = getattr(error, "status_code", None)
        reason = " ".join(str(error).split())
        for secret in filter(None, (self._key, self._address)):
            reason = reason.replace(secret, "***")
        if status in (401, 403):  # such replies quote part of the key
            reason, fix = f"status {status}", "check OPENAI_API_KEY"
        elif status is None or status == 404:
            fix = "check OPENAI_BASE_URL and the model's name, then run again"
        else:
            fix = "run again later"
        return ModelError(f'the API of "{self._name}" failed ({reason:.300}); {fix}')


def _within_limits(text: str) -> str:
    """Return the text as the API takes it: neither blank nor too long."""
    return text[:_TEXT_BYTES].encode()[:_TEXT_BYTES].decode(errors="ignore") if text.strip() else "."


def _share_of_request(text: str) -> float:
    return max(1 / _REQUEST_TEXTS, len(text.encode()) / _REQUEST_BYTES)
