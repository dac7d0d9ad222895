"""A forge's HTTP reply, and what it means on any forge."""

import contextlib
import os
import time
from collections.abc import Iterable, Mapping
from email.utils import parsedate_to_datetime
from typing import NamedTuple, TypeVar

import msgspec

from teamd.connectors.forges.base import Unavailable
from teamproto.errors import Refusal

T = TypeVar("T")

REQUEST_SECONDS = 120
"""A forge merges before it replies, which is slow in a large repository."""
_UNSTATED_LIMIT_SECONDS = 60.0
"""What GitHub asks for when a rate limit names no time."""
_LONGEST_MESSAGE = 500


class _Error(msgspec.Struct):
    message: str = ""
    errors: list[str | dict[str, object]] | None = None


class Reply(NamedTuple):
    site: str
    status: int
    headers: Mapping[str, str]
    """Named in lower case."""
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def message(self) -> str:
        """The forge's own words for an error. A proxy's page of HTML has none."""
        try:
            error = msgspec.json.decode(self.body, type=_Error)
        except (msgspec.DecodeError, UnicodeError):
            return ""
        details = [each.get("message", "") if isinstance(each, dict) else each for each in error.errors or ()]
        return " ".join(" ".join(map(str, [error.message, *details])).split())[:_LONGEST_MESSAGE]

    @property
    def summary(self) -> str:
        return f"{self.site} answered {self.status}" + (f": {self.message}" if self.message else ".")

    def without(self, *tokens: str) -> "Reply":
        """An error may quote the token that it rejects."""
        return self if self.ok else self._replace(body=redacted(self.body, tokens))

    def refusal(self) -> Refusal:
        return Refusal("forge-refused", self.summary, "Mend what it names, then: teamctl round close")

    def read(self, shape: type[T]) -> T:
        if not self.ok:
            raise self.refusal()
        try:
            return msgspec.json.decode(self.body, type=shape)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Refusal(
                "bad-forge-address",
                f"{self.site} did not answer as this kind of forge does ({error}).",
                "Check the forge's `kind` and `url` in .teamd/team.yaml.",
            ) from None

    def check_available(self) -> None:
        if self.ok:
            return
        spent = self.headers.get("x-ratelimit-remaining") == "0"
        asked = self._retry_after(spent)
        limited = spent or asked is not None or "rate limit" in self.message.lower()
        if self.status == 429 or (self.status == 403 and limited):
            wait = _UNSTATED_LIMIT_SECONDS if asked is None else asked
            raise Unavailable(f"Too many requests. {self.summary}", wait)
        if self.status >= 500 or self.status == 408:
            raise Unavailable(self.summary, asked)

    def _retry_after(self, spent: bool) -> float | None:
        asked = self.headers.get("retry-after", "")
        reset = self.headers.get("x-ratelimit-reset", "")
        if asked.isdecimal():
            return float(asked)
        until = _instant(asked) or (float(reset) if spent and reset.isdecimal() else None)
        # By the forge's own clock, since ours may differ.
        now = _instant(self.headers.get("date", "")) or time.time()
        return None if until is None else max(until - now, 1.0)


def redacted(text: bytes, tokens: Iterable[str]) -> bytes:
    for token in filter(None, map(str.strip, tokens)):
        text = text.replace(os.fsencode(token), b"***")
    return text


def untrusted(cause: str) -> Refusal:
    return Refusal(
        "forge-untrusted",
        cause,
        "Export SSL_CERT_FILE as the file of the authority that signed for the forge.",
    )


def _instant(http_date: str) -> float | None:
    with contextlib.suppress(ValueError):
        return parsedate_to_datetime(http_date).timestamp()
    return None
