"""What Gitea and GitHub have in common. Gitea's API follows GitHub's, so most paths and fields are shared."""

import re
from abc import abstractmethod
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from functools import cached_property
from typing import ClassVar, Literal, TypeVar
from urllib.parse import quote, urlencode

from msgspec import Struct

from teamd.connectors.forges.address import Address, address_of
from teamd.connectors.forges.base import Ci, Forge, Pull
from teamd.connectors.forges.replies import Reply
from teamproto.errors import Refusal

T = TypeVar("T")
Payload = dict[str, object]


class Identified(Struct):
    id: int


class Side(Struct):
    sha: str
    ref: str
    label: str | None = None
    repo: Identified | None = None


class PullData(Struct):
    number: int
    html_url: str
    state: str
    head: Side
    base: Side
    merged_at: str | None = None
    merge_commit_sha: str | None = None
    draft: bool = False
    mergeable_state: str = "unknown"

    @property
    def from_own_repository(self) -> bool:
        return self.head.repo == self.base.repo


class User(Struct):
    login: str


class Review(Struct):
    id: int
    state: str
    user: User | None = None
    body: str | None = None
    commit_id: str | None = None
    submitted_at: str | None = None
    dismissed: bool = False


class Comment(Struct):
    path: str
    body: str
    pull_request_review_id: int | None = None
    line: int | None = None
    original_line: int | None = None
    position: int | None = None
    original_position: int | None = None


class Status(Struct):
    context: str
    description: str | None = None
    target_url: str | None = None
    state: str = ""
    status: str = ""
    """Gitea's name for `state`."""

    def as_ci(self) -> Ci:
        return reported(self.context, self.state or self.status, self.description, self.target_url)


class Statuses(Struct):
    statuses: list[Status] | None = None


class Methods(Struct):
    """A login that may not see one of these is given none, and the merge itself then says."""

    allow_merge_commit: bool = True
    allow_merge_commits: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True
    allow_rebase: bool = True

    def allowed(self) -> set[str]:
        switches = {
            "merge-commit": self.allow_merge_commit and self.allow_merge_commits,
            "squash": self.allow_squash_merge,
            "rebase": self.allow_rebase_merge and self.allow_rebase,
        }
        return {method for method, on in switches.items() if on}


STYLES = {"merge-commit": "merge", "squash": "squash", "rebase": "rebase"}
"""Both forges' names for the values of the `merge` setting."""

_PASSED = ("success", "skipped", "neutral", "warning")
_FAILED = ("failure", "error", "cancelled", "timed_out", "startup_failure", "stale")
_LONGEST_REPORT = 4000
_LONGEST_TITLE, _LONGEST_BODY = 255, 65535
"""The most that both forges take."""


def reported(name: str, state: str, words: str | None, url: str | None) -> Ci:
    """One status or check. A state that is not known here never counts as passed."""
    if state in _PASSED:
        return Ci("passed")
    if state in _FAILED:
        return Ci(
            "failed", "\n".join(filter(None, [f"{name}: {state}", (words or "")[:_LONGEST_REPORT], url]))
        )
    return Ci("pending", f"{name} (needs someone's action)" if state == "action_required" else name)


def combined(reports: Sequence[Ci]) -> Ci:
    if failed := [each.detail for each in reports if each.state == "failed"]:
        return Ci("failed", "\n\n".join(failed))
    if pending := [each.detail for each in reports if each.state == "pending"]:
        return Ci("pending", ", ".join(pending))
    return Ci("passed" if reports else "silent")


def forbidden_method(method: str, allowed: Iterable[str] = ()) -> Refusal:
    choices = " or ".join(f"`merge: {each}`" for each in [*sorted(allowed), "external"])
    return Refusal(
        "merge-method-forbidden",
        f"The repository does not allow the method in the `merge` setting, {method}.",
        f"Set {choices} under `settings` in .teamd/team.yaml, then: teamctl agree",
    )


def cannot_rebase(pull: PullData) -> Refusal:
    return Refusal(
        "cannot-rebase",
        f"The `merge` setting is rebase, and {pull.html_url} does not rebase without a conflict.",
        "Set `merge: merge-commit` or `merge: squash` in .teamd/team.yaml, then: teamctl agree",
    )


def segment(text: str) -> str:
    return quote(text, safe="")


class RestForge(Forge):
    PAGE_SIZE: ClassVar[dict[str, int]]
    ASKS_FOR_CHANGES: ClassVar[str]
    """A review's state."""

    @abstractmethod
    async def send(self, method: str, path: str, payload: Payload | None) -> Reply:
        """One request, to a path under the API's root."""

    @property
    @abstractmethod
    def login_mend(self) -> str: ...

    @abstractmethod
    def has_next_page(self, reply: Reply) -> bool: ...

    @abstractmethod
    async def inline_comments(self, number: int, review: Review) -> list[tuple[Comment, int | None]]:
        """Each with its line in the file."""

    @abstractmethod
    async def merge_open(self, pull: PullData, method: str, title: str, body: str) -> str | None:
        """`merge`, of a pull request that was open and at the right head a moment ago."""

    @cached_property
    def address(self) -> Address:
        return address_of(self.remote_url, self.settings.url)

    def token_in(self, variable: str) -> str:
        token = self.environment.get(variable, "").strip()
        # An HTTP library would quote a header that it cannot send in its error.
        if not re.fullmatch(r"[!-~]+", token):
            fault = "does not hold a token" if token else "is not set"
            raise Refusal("forge-login", f"{variable} {fault}, so teamd cannot log in.", self.login_mend)
        return token

    async def call(self, method: str, path: str, payload: Payload | None = None) -> Reply:
        """One request, to a path under the repository's. It raises what would stop any request."""
        reply = await self.send(method, f"repos/{self.address.owner}/{self.address.name}{path}", payload)
        reply.check_available()
        if reply.status == 401:
            raise Refusal("forge-login", f"The login was rejected. {reply.summary}", self.login_mend)
        return reply

    def checked(self, reply: Reply) -> Reply:
        if reply.status == 403:
            raise Refusal("forge-login", f"The login may not do this. {reply.summary}", self.login_mend)
        if reply.status == 404 or (reply.status == 422 and "No commit found" in reply.message):
            raise Refusal(
                "forge-not-found",
                f"{self.address} lacks what was asked for, or the login may not see it. {reply.summary}",
                f"Check the remote's URL, and the forge's `url` in .teamd/team.yaml. Or: {self.login_mend}",
            )
        if not reply.ok:
            raise reply.refusal()
        return reply

    async def get(self, path: str, shape: type[T]) -> T:
        return self.checked(await self.call("GET", path)).read(shape)

    async def pages(
        self, path: str, read: Callable[[Reply], list[T]], **query: str
    ) -> AsyncGenerator[list[T], None]:
        """Pages are asked for by number: a `Link` may name another host, behind a proxy."""
        page, last = 1, None
        while True:
            asked = urlencode({**query, **self.PAGE_SIZE, "page": page})
            reply = self.checked(await self.call("GET", f"{path}?{asked}"))
            found = read(reply)
            # A server that ignores `page` repeats itself.
            if not found or found == last:
                return
            yield found
            if not self.has_next_page(reply):
                return
            page, last = page + 1, found

    async def every(self, path: str, read: Callable[[Reply], list[T]], **query: str) -> list[T]:
        return [each async for page in self.pages(path, read, **query) for each in page]

    async def open_pull(self, branch: str, trunk: str, title: str, body: str) -> Pull:
        payload: Payload = {
            "head": branch,
            "base": trunk,
            "title": title[:_LONGEST_TITLE],
            "body": body[:_LONGEST_BODY],
        }
        reply = await self.call("POST", "/pulls", payload)
        # An earlier try may have opened it, and its reply been lost.
        found = await self.find_pull(branch, trunk) if reply.status in (409, 422) else None
        if found and found.state == "open":
            return found
        return await self.described(self.checked(reply).read(PullData))

    async def read_pull(self, number: int) -> Pull:
        return await self.described(await self.get(f"/pulls/{number}", PullData))

    async def close_pull(self, number: int) -> None:
        self.checked(await self.call("PATCH", f"/pulls/{number}", {"state": "closed"}))

    async def described(self, pull: PullData) -> Pull:
        state: Literal["merged", "closed"] = "merged" if pull.merged_at else "closed"
        if pull.state == "open":
            changes = await self._changes_requested(pull)
            return Pull(pull.number, pull.html_url, "open", pull.head.sha, changes_requested=changes)
        merged_as = pull.merge_commit_sha if pull.merged_at else ""
        return Pull(pull.number, pull.html_url, state, await self.last_head(pull), merged_as or "")

    async def last_head(self, pull: PullData) -> str:
        """Where a pull request stood when it was merged or closed."""
        return pull.head.sha

    async def _changes_requested(self, pull: PullData) -> str:
        reviews = await self.every(f"/pulls/{pull.number}/reviews", lambda reply: reply.read(list[Review]))
        # A reviewer's last verdict stands. A plain comment is no verdict.
        verdicts = {
            review.user.login if review.user else "A deleted user": review
            for review in sorted(reviews, key=lambda review: (review.submitted_at or "", review.id))
            if review.state in (self.ASKS_FOR_CHANGES, "APPROVED", "DISMISSED")
        }
        asks = []
        for who, review in verdicts.items():
            if review.state != self.ASKS_FOR_CHANGES or review.dismissed or review.commit_id != pull.head.sha:
                continue
            inline = [
                f"{comment.path}{f':{line}' if line else ''}: {comment.body}"
                for comment, line in await self.inline_comments(pull.number, review)
            ]
            asks.append("\n".join(filter(None, [f"{who} asks for changes:", review.body, *inline])))
        return "\n\n".join(asks)

    async def read_ci(self, commit: str) -> Ci:
        try:
            return combined(await self.reports(f"/commits/{segment(commit)}"))
        except Refusal as refusal:
            if refusal.problem.code != "forge-not-found":
                raise
        # If the repository is there, it is the commit that the forge does not show yet.
        await self.get("", Identified)
        return Ci("silent")

    async def reports(self, commit_path: str) -> list[Ci]:
        """The combined status has the latest of each context. Its own `state` calls silence pending."""
        statuses = await self.every(
            f"{commit_path}/status", lambda reply: reply.read(Statuses).statuses or []
        )
        return [status.as_ci() for status in statuses]

    async def merge(self, number: int, head: str, method: str, title: str, body: str) -> str | None:
        pull = await self.get(f"/pulls/{number}", PullData)
        if pull.merged_at:
            if (merged := await self.last_head(pull)) == head:
                return None
            raise Refusal(
                "pull-moved",
                f"{pull.html_url} was merged at {merged[:12]}, not at {head[:12]}.",
                "Look at what was merged, then: teamctl round close",
            )
        if pull.state != "open":
            raise Refusal(
                "pull-closed",
                f"{pull.html_url} was closed without a merge.",
                "Reopen it, then: teamctl round close",
            )
        if method not in (allowed := await self.allowed_methods(pull)):
            raise forbidden_method(method, allowed)
        if pull.head.sha != head:
            return f"the pull request to show {head[:12]}; it is at {pull.head.sha[:12]}"
        if pull.draft:
            return "the pull request to be marked as ready"
        return await self.merge_open(pull, method, title, body)

    async def allowed_methods(self, pull: PullData) -> set[str]:
        return (await self.get("", Methods)).allowed()
