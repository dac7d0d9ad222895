"""Addresses, and the replies that a real Gitea gives only behind a proxy."""

import subprocess
import sys

import pytest

from teamd.config.team import ForgeSettings
from teamd.connectors.forges import FORGES
from teamd.connectors.forges.address import address_of
from teamd.connectors.forges.base import Unavailable
from teamproto.errors import Refusal
from tests.forges.loopback import Loopback

TOKEN = "made-up-token"
DATE = "Thu, 01 Jan 2026 00:00:00 GMT"


def gitea_at(server):
    remote = f"{server.url}/git/ann/shop.git".replace("//", "//ann:password@")
    return FORGES["gitea"](ForgeSettings(), remote, {"GITEA_TOKEN": f"{TOKEN}\n"})


@pytest.mark.parametrize(
    ("remote", "url", "site"),
    [
        ("https://example.com/ann/shop", None, "https://example.com"),
        ("http://ann:secret@example.com:3000/a/b/ann/shop.git/", None, "http://example.com:3000/a/b"),
        ("ssh://git@example.com:2222/ann/shop.git", None, "https://example.com"),
        ("git@example.com:ann/shop.git", None, "https://example.com"),
        ("example.com:/git/ann/shop.git", None, "https://example.com/git"),
        ("git@[::1]:ann/shop.git", None, "https://[::1]"),
        ("work:ann/shop.git", "http://ann:secret@example.com:3000/git/", "http://example.com:3000/git"),
        ("https://example.com/git/ann/shop", "https://example.com/git", "https://example.com/git"),
    ],
)
def test_the_address_comes_from_the_remote_without_its_login(remote, url, site):
    assert str(address_of(remote, url)) == f"{site}/ann/shop"


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("/srv/ann/shop.git", None),
        ("file:///srv/ann/shop.git", None),
        ("https://ann:secret@example.com/shop", None),
        ("https://ann:secret/x@example.com/ann/shop", None),
        ("-x:ann/shop", None),
        ("work:ann/shop", "example.com:3000"),
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(remote, url):
    with pytest.raises(Refusal) as caught:
        address_of(remote, url)
    assert caught.value.problem.code == "bad-forge-address"
    assert "secret" not in str(caught.value.problem)


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        ((429, b"slow down", {"Retry-After": "7"}), 7),
        ((429, {}), 60),
        ((403, {"message": "You have exceeded a secondary rate limit"}), 60),
        ((503, b"<html>", {"Date": DATE, "Retry-After": DATE.replace("00:00 ", "02:00 ")}), 120),
        ((500, {"message": ""}, {"Retry-After": "soon"}), None),
    ],
)
async def test_a_limit_or_an_outage_says_how_long_to_wait(reply, wait):
    with Loopback(lambda _: reply) as server, pytest.raises(Unavailable) as caught:
        await gitea_at(server).read_pull(1)
    assert caught.value.retry_after == wait


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ((401, {"message": f"access token does not exist [sha: {TOKEN}]"}), "forge-login"),
        ((403, {"message": "token does not have at least one of required scope(s)"}), "forge-login"),
        ((200, b"<html>Sign in"), "bad-forge-address"),
        ((423, {"message": "repo is archived"}), "forge-refused"),
    ],
)
async def test_the_token_goes_only_in_its_header(reply, code):
    with Loopback(lambda _: reply) as server, pytest.raises(Refusal) as caught:
        await gitea_at(server).read_pull(1)
    assert caught.value.problem.code == code
    assert TOKEN not in str(caught.value.problem) and "password" not in str(caught.value.problem)
    sent = [(request.target, request.headers["Authorization"]) for request in server.requests]
    assert sent == [("/git/api/v1/repos/ann/shop/pulls/1", f"token {TOKEN}")]


async def test_a_redirect_to_another_server_is_not_followed():
    with (
        Loopback(lambda _: (200, {})) as other,
        Loopback(lambda _: (307, {}, {"Location": other.url})) as server,
        pytest.raises(Refusal, match="redirects to"),
    ):
        await gitea_at(server).read_pull(1)
    assert other.requests == []


@pytest.mark.parametrize(("version", "pages"), [("1.21.11", 4), ("1.22.0", 1), ("11.0.1+gitea-1.22.0", 1)])
async def test_only_an_old_gitea_has_its_whole_history_read(version, pages):
    def answer(request):
        if request.target.endswith("/version"):
            return 200, {"version": version}
        if not (page := request.target.partition("page=")[2]):
            return 404, {}
        side = {"sha": "1", "ref": "other", "label": "other"}
        pull = {"number": int(page), "html_url": "", "state": "closed", "head": side, "base": side}
        return 200, [pull] if int(page) < 4 else []

    with Loopback(answer) as server:
        assert await gitea_at(server).find_pull("teamd/round-1", "main") is None
    assert sum("page=" in request.target for request in server.requests) == pages


def test_the_daemon_does_not_pay_for_httpx_until_it_asks_a_forge():
    code = "import sys, teamd.connectors.forges; print('httpx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
