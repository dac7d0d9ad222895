"""GitHub and GitHub Enterprise.

GitHub lets an administrator's merge through the trunk's protection, unasked, and no parameter forbids it. So,
like `gh pr merge`, this looks at everything that would stop anyone else before it merges.
"""

import re
from typing import ClassVar

from msgspec import Struct, field

from teamd.connectors.forges.base import Ci, Pull, Unavailable
from teamd.connectors.forges.gh import gh_api, token_variable
from teamd.connectors.forges.replies import Reply
from teamd.connectors.forges.rest import (
    STYLES,
    Comment,
    Payload,
    PullData,
    RestForge,
    Review,
    User,
    cannot_rebase,
    forbidden_method,
    reported,
    segment,
)

_READY = ("clean", "has_hooks", "unstable")
"""Values of `mergeable_state`. `unstable` means that only checks that are not required are amiss."""
_WAITS = {
    "blocked": "the trunk's protection: an approval, a required check or another of its rules",
    "behind": "the branch to be up to date with the trunk",
    "dirty": "a conflict with the trunk to be resolved",
}
_QUEUE_QUERY = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { isMergeQueueEnabled } }
}"""


class _Repository(Struct):
    owner: User


class _App(Struct):
    slug: str = ""


class _Output(Struct):
    title: str | None = None
    summary: str | None = None


class _Check(Struct):
    """A check run or a check suite."""

    id: int
    status: str | None
    conclusion: str | None
    name: str = "GitHub Actions"
    app: _App | None = None
    html_url: str | None = None
    output: _Output = field(default_factory=_Output)
    latest_check_runs_count: int = 0

    def as_ci(self) -> Ci:
        words = "\n".join(filter(None, [self.output.title, self.output.summary]))
        return reported(self.name, self.conclusion or "pending", words, self.html_url)


class _Checks(Struct):
    check_runs: list[_Check] = []
    check_suites: list[_Check] = []


class _Parameters(Struct):
    allowed_merge_methods: list[str] | None = None


class _Rule(Struct):
    type: str
    parameters: _Parameters = field(default_factory=_Parameters)


class _Switch(Struct):
    enabled: bool = False


class _Protection(Struct):
    required_linear_history: _Switch = field(default_factory=_Switch)


class _Merged(Struct):
    merged: bool


class _Answer(Struct):
    data: dict[str, dict[str, dict[str, bool] | None] | None] | None = None


class GitHub(RestForge):
    PAGE_SIZE: ClassVar = {"per_page": 100}
    ASKS_FOR_CHANGES = "CHANGES_REQUESTED"

    @property
    def _host(self) -> str:
        # ssh.github.com serves ssh on port 443.
        return "github.com" if self.address.host.endswith(".github.com") else self.address.host

    @property
    def login_mend(self) -> str:
        if variable := self.settings.token_env:
            return f"Export a token with the scope repo as {variable}, then: teamctl round close"
        if self.environment.get(variable := token_variable(self._host)):
            return f"Renew or unset {variable}, which gh prefers to: gh auth login --hostname {self._host}"
        return f"gh auth login --hostname {self._host}"

    async def send(self, method: str, path: str, payload: Payload | None) -> Reply:
        environment = dict(self.environment)
        if self.settings.token_env:
            environment[token_variable(self._host)] = self.token_in(self.settings.token_env)
        reply = await gh_api(self._host, method, path, payload, environment)
        # A renamed repository redirects, and gh cannot send its input twice. Only the path is taken.
        moved = re.search(r"/(repositories/\d+/[\w/]+)$", reply.headers.get("location", ""))
        if reply.status == 307 and moved:
            return await gh_api(self._host, method, moved[1], payload, environment)
        return reply

    def has_next_page(self, reply: Reply) -> bool:
        return 'rel="next"' in reply.headers.get("link", "")

    async def find_pull(self, branch: str, trunk: str) -> Pull | None:
        # The filter needs the present owner, and the remote's URL may name an earlier one.
        owner = (await self.get("", _Repository)).owner.login
        newest_first = await self.every(
            "/pulls",
            lambda reply: reply.read(list[PullData]),
            state="all",
            head=f"{owner}:{branch}",
            base=trunk,
            sort="created",
            direction="desc",
        )
        for pull in newest_first:
            if pull.head.ref == branch and pull.from_own_repository:
                return await self.described(pull)
        return None

    async def inline_comments(self, number: int, review: Review) -> list[tuple[Comment, int | None]]:
        """The review's own list of comments has no line numbers."""
        comments = await self.every(f"/pulls/{number}/comments", lambda reply: reply.read(list[Comment]))
        own = [each for each in comments if each.pull_request_review_id == review.id]
        return [(each, each.line or each.original_line) for each in own]

    async def reports(self, commit_path: str) -> list[Ci]:
        # Suites are read first, so that every run of a suite that has ended is then seen.
        suites = await self.every(
            f"{commit_path}/check-suites", lambda reply: reply.read(_Checks).check_suites
        )
        runs = await self.every(f"{commit_path}/check-runs", lambda reply: reply.read(_Checks).check_runs)
        reports = await super().reports(commit_path)
        reports += [run.as_ci() for run in runs if not _superseded(run, runs)]
        return reports + [suite.as_ci() for suite in suites if _says_more_than_its_runs(suite)]

    async def allowed_methods(self, pull: PullData) -> set[str]:
        allowed, trunk = await super().allowed_methods(pull), segment(pull.base.ref)
        # Some plans have no rulesets, and only those who could bypass classic protection may read it.
        rules = await self.call("GET", f"/rules/branches/{trunk}?per_page=100")
        for rule in rules.read(list[_Rule]) if rules.ok else ():
            if rule.type == "required_linear_history":
                allowed.discard("merge-commit")
            if styles := rule.parameters.allowed_merge_methods:
                allowed = {method for method in allowed if STYLES[method] in styles}
        classic = await self.call("GET", f"/branches/{trunk}/protection")
        if classic.ok and classic.read(_Protection).required_linear_history.enabled:
            allowed.discard("merge-commit")
        return allowed

    async def merge_open(self, pull: PullData, method: str, title: str, body: str) -> str | None:
        if pull.mergeable_state not in _READY:
            return _WAITS.get(pull.mergeable_state, "GitHub to work out whether it can merge")
        if await self._has_merge_queue(pull):
            return "someone to add it to the trunk's merge queue"
        payload: Payload = {
            "sha": pull.head.sha,
            "merge_method": STYLES[method],
            "commit_title": title,
            "commit_message": body,
        }
        reply = await self.call("PUT", f"/pulls/{pull.number}/merge", payload)
        said = reply.message.lower()
        if reply.status == 409 or "was modified" in said:
            return "the forge to catch up with a push"
        if reply.status != 405:
            return None if self.checked(reply).read(_Merged).merged else "GitHub to merge it"
        if re.search(r"(commits|merges) are not allowed|not contain merge commits", said):
            raise forbidden_method(method)
        if "be rebased" in said:
            raise cannot_rebase(pull)
        return f"the trunk's protection: {reply.message}"

    async def _has_merge_queue(self, pull: PullData) -> bool:
        """`mergeable_state` leaves the queue out, and so does the REST API for classic protection."""
        variables = {"owner": self.address.owner, "name": self.address.name, "number": pull.number}
        reply = await self.send("POST", "graphql", {"query": _QUEUE_QUERY, "variables": variables})
        reply.check_available()
        repository = (self.checked(reply).read(_Answer).data or {}).get("repository") or {}
        if answer := repository.get("pullRequest"):
            return answer["isMergeQueueEnabled"]
        if "doesn't exist on type" in reply.message:
            # An Enterprise server from before merge queues.
            return False
        # GraphQL gives its rate limit with status 200.
        reply._replace(status=403).check_available()
        raise Unavailable(f"GitHub did not say whether the trunk has a merge queue: {reply.message}")


def _superseded(run: _Check, runs: list[_Check]) -> bool:
    """A workflow that starts again cancels its earlier self. A failure stands: workflows may share a name."""
    return run.conclusion in ("cancelled", "stale") and any(
        (other.name, other.app) == (run.name, run.app) and other.id > run.id for other in runs
    )


def _says_more_than_its_runs(suite: _Check) -> bool:
    """A job has no run until those that it needs have ended, and a workflow that cannot start has none.

    Only Actions counts: any other installed app gets a suite for each push, which may stay queued for ever.
    """
    if suite.app != _App("github-actions"):
        return False
    return suite.status != "completed" or (
        not suite.latest_check_runs_count
        and suite.conclusion in ("failure", "startup_failure", "action_required")
    )
