"""One request through `gh api`, which holds the user's login and knows each host's API address."""

import re
import subprocess
from collections.abc import Mapping

import msgspec
import trio

from teamd.connectors.forges.base import Unavailable
from teamd.connectors.forges.replies import REQUEST_SECONDS, Reply, redacted, untrusted
from teamproto.errors import Refusal

API_VERSION = "2022-11-28"
"""The next version drops `merge_commit_sha`, and older Enterprise servers have only this one."""

_EXIT_NO_LOGIN = 4
_TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
# These would colour, page or add to what gh prints.
_FOR_PEOPLE = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE")
_UNATTENDED = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
_PRINTED_REPLY = re.compile(rb"HTTP/\S+ (\d{3})[^\n]*\n((?:[^\r\n]+\r?\n)*)\r?\n(.*)", re.DOTALL)
# How Go words a request that got no reply.
_NETWORK_ERROR = re.compile(r'error connecting to|\b(Get|Post|Put) "http|\bEOF\b|stream error|read tcp')


def token_variable(host: str) -> str:
    """The one that gh reads first for this host."""
    hosted = host in ("github.com", "github.localhost") or host.endswith(".ghe.com")
    return "GH_TOKEN" if hosted else "GH_ENTERPRISE_TOKEN"


async def gh_api(host: str, method: str, path: str, payload: object, environment: Mapping[str, str]) -> Reply:
    command = [
        *("gh", "api", "--include", f"--hostname={host}", f"--method={method}", path),
        *("--header=Accept: application/vnd.github+json", f"--header=X-GitHub-Api-Version: {API_VERSION}"),
        *(["--input=-"] if payload else []),
    ]
    kept = {name: value for name, value in environment.items() if name not in _FOR_PEOPLE}
    try:
        with trio.fail_after(REQUEST_SECONDS):
            done = await trio.run_process(
                command,
                stdin=msgspec.json.encode(payload) if payload else subprocess.DEVNULL,
                capture_stdout=True,
                capture_stderr=True,
                check=False,
                env=kept | _UNATTENDED,
                start_new_session=True,
            )
    except trio.TooSlowError:
        raise Unavailable(f"{host} did not answer in {REQUEST_SECONDS} seconds.") from None
    except OSError as error:
        raise Refusal(
            "no-gh",
            f"teamd reaches GitHub through gh, which cannot be run: {error.strerror}.",
            f"Install it from https://cli.github.com, then: gh auth login --hostname {host}",
        ) from None
    tokens = [environment.get(name, "") for name in _TOKEN_VARIABLES]
    if printed := _PRINTED_REPLY.fullmatch(done.stdout):
        fields = [line.partition(":") for line in printed[2].decode(errors="replace").splitlines()]
        headers = {name.lower(): value.strip() for name, _, value in fields}
        reply = Reply(host, int(printed[1]), headers, printed[3]).without(*tokens)
        # gh fails on an error's status, and on GraphQL's errors. Otherwise the body was cut short.
        if not (done.returncode and reply.ok and path != "graphql"):
            return reply
    raise _failure(host, done.returncode, redacted(done.stderr, tokens).decode(errors="replace").strip())


def _failure(host: str, exit_code: int, said: str) -> Refusal:
    if exit_code == _EXIT_NO_LOGIN or "invalid header field" in said:
        return Refusal(
            "forge-login", f"gh has no usable login for {host}.", f"gh auth login --hostname {host}"
        )
    if "x509:" in said:
        return untrusted(f"{host} cannot be trusted: {said}")
    if exit_code < 0 or _NETWORK_ERROR.search(said):
        return Unavailable(f"{host} cannot be reached: {said}")
    return Refusal("gh-failed", f"gh failed: {said}", "Mend what gh names, then: teamctl round close")
