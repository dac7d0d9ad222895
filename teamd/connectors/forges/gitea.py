"""Gitea and Forgejo, through version 1 of their API."""

import re
from contextlib import aclosing
from functools import cache
from typing import TYPE_CHECKING, ClassVar

import trio
from msgspec import Struct

from teamd.connectors.forges.base import Pull, Unavailable
from teamd.connectors.forges.replies import REQUEST_SECONDS, Reply, untrusted
from teamd.connectors.forges.rest import (
    STYLES,
    Comment,
    Payload,
    PullData,
    RestForge,
    Review,
    cannot_rebase,
    forbidden_method,
    segment,
)
from teamproto.errors import Refusal

if TYPE_CHECKING:
    import ssl

    import httpx

_MAX_REDIRECTS = 5
_LOOKUP_SINCE = (1, 22)
"""The first with `pulls/{base}/{head}`. Forgejo's own numbers start at 7, which has it too."""


class _Version(Struct):
    version: str


class _Object(Struct):
    sha: str


class _Ref(Struct):
    object: _Object


@cache
def _trust(authorities: str | None) -> "ssl.SSLContext":
    """Call it in a thread: the import and the certificates are slow to load."""
    import httpx

    context = httpx.create_ssl_context()
    # A forge of one's own often has a certificate that only this machine, or only its git, trusts.
    context.load_default_certs()
    if authorities:
        context.load_verify_locations(authorities)
    # The first client imports the transport.
    httpx.AsyncHTTPTransport(verify=context)
    return context


class Gitea(RestForge):
    PAGE_SIZE: ClassVar = {"limit": 50}
    ASKS_FOR_CHANGES = "REQUEST_CHANGES"

    @property
    def _variable(self) -> str:
        return self.settings.token_env or "GITEA_TOKEN"

    @property
    def login_mend(self) -> str:
        return (
            f"Make a token with the scope write:repository at {self.address.site}/user/settings/applications,"
            f" export it as {self._variable}, then: teamctl round close"
        )

    async def send(self, method: str, path: str, payload: Payload | None) -> Reply:
        site, token = self.address.site, self.token_in(self._variable)
        authorities = self.environment.get("GIT_SSL_CAINFO") or self.environment.get("SSL_CERT_FILE")
        try:
            trust = await trio.to_thread.run_sync(_trust, authorities)
        except OSError as error:
            raise untrusted(f"The certificates in {authorities} cannot be read: {error}") from None
        import httpx

        headers = {"Authorization": f"token {token}", "Accept": "application/json"}
        try:
            with trio.fail_after(REQUEST_SECONDS):
                async with httpx.AsyncClient(headers=headers, verify=trust, timeout=None) as client:
                    response = await _follow(client, method, httpx.URL(f"{site}/api/v1/{path}"), payload)
        except trio.TooSlowError:
            raise Unavailable(f"{site} did not answer in {REQUEST_SECONDS} seconds.") from None
        except httpx.RequestError as error:
            cause = f"{site} cannot be reached: {str(error).replace(token, '***') or type(error).__name__}"
            raise (untrusted if "CERTIFICATE_VERIFY_FAILED" in cause else Unavailable)(cause) from None
        return Reply(site, response.status_code, dict(response.headers), response.content).without(token)

    def has_next_page(self, reply: Reply) -> bool:
        """Only an empty page is sure: some lists have no `Link`, and the server may lower `limit`."""
        return True

    async def find_pull(self, branch: str, trunk: str) -> Pull | None:
        listing = self.pages("/pulls", lambda reply: reply.read(list[PullData]), state="all")
        may_exist = False
        async with aclosing(listing) as newest_first:
            async for page in newest_first:
                for pull in page:
                    # Once the branch is deleted, only `label` still names it.
                    if (pull.head.label, pull.base.ref) == (branch, trunk) and pull.from_own_repository:
                        return await self.described(pull)
                if not (may_exist := may_exist or await self._may_have_pull(branch, trunk)):
                    break
        return None

    async def _may_have_pull(self, branch: str, trunk: str) -> bool:
        """Saves reading the whole history. The lookup gives the oldest match, so it cannot do more."""
        if (await self.call("GET", f"/pulls/{segment(trunk)}/{segment(branch)}")).status != 404:
            return True
        reply = await self.send("GET", "version", None)
        version = reply.read(_Version).version if reply.ok else ""
        return tuple(map(int, re.findall(r"\d+", version)[:2])) < _LOOKUP_SINCE

    async def last_head(self, pull: PullData) -> str:
        """`head.sha` goes on following the branch."""
        reply = await self.call("GET", f"/git/refs/pull/{pull.number}/head")
        return pull.head.sha if reply.status == 404 else self.checked(reply).read(list[_Ref])[0].object.sha

    async def inline_comments(self, number: int, review: Review) -> list[tuple[Comment, int | None]]:
        comments = await self.get(f"/pulls/{number}/reviews/{review.id}/comments", list[Comment])
        return [(each, each.position or each.original_position) for each in comments]

    async def merge_open(self, pull: PullData, method: str, title: str, body: str) -> str | None:
        """Protection binds an administrator too, unless `force_merge` is sent."""
        payload: Payload = {
            "Do": STYLES[method],
            "head_commit_id": pull.head.sha,
            "MergeTitleField": title,
            "MergeMessageField": body,
        }
        reply = await self.call("POST", f"/pulls/{pull.number}/merge", payload)
        if reply.status not in (405, 409):
            self.checked(reply)
            return None
        said = reply.message.lower()
        if "merge style" in said:
            raise forbidden_method(method)
        if "user not allowed" in said:
            return "someone who may merge into the trunk to merge it"
        if "pushrejected" in said or "sign" in said:
            raise reply.refusal()
        if "out of date" in said:
            return "the forge to catch up with a push"
        if (reply.status, said, method) == (409, "", "rebase"):
            raise cannot_rebase(pull)
        if "try again later" in said or not said:
            return "the forge to find that it merges without a conflict"
        return f"the trunk's protection: {reply.message}"


async def _follow(
    client: "httpx.AsyncClient", method: str, url: "httpx.URL", payload: Payload | None
) -> "httpx.Response":
    """A renamed repository redirects. httpx would follow that by turning a POST into a GET."""
    for _ in range(_MAX_REDIRECTS):
        response = await client.request(method, url, json=payload)
        if not response.next_request:
            return response
        moved = response.next_request.url
        if (moved.scheme, moved.netloc) != (url.scheme, url.netloc):
            break
        url = moved
    raise Refusal(
        "bad-forge-address",
        f"The forge redirects to {moved.scheme}://{moved.netloc.decode()}, and the token was not sent on.",
        "If that is the forge, give it as the forge's `url` in .teamd/team.yaml, then: teamctl agree",
    )
