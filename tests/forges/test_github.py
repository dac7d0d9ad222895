"""What only GitHub has, through the real gh."""

import pytest

from teamd.connectors.forges.base import Ci, Unavailable
from teamproto.errors import Refusal
from tests.forges.conftest import Site

pytestmark = pytest.mark.network

DATE, EPOCH = "Thu, 01 Jan 2026 00:00:00 GMT", 1767225600
SPENT = {"Date": DATE, "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(EPOCH + 900)}


@pytest.fixture
def site(github, tmp_path):
    return Site("github", github, tmp_path)


async def test_check_runs_count_with_statuses(site):
    site.repo.post_suite(None, app="an-app-that-never-reports")
    assert await site.forge.read_ci(site.head) == Ci("silent")
    site.repo.post_status(site.head, "success")
    for name, conclusion in [("test", "cancelled"), ("docs", "skipped"), ("test", "success")]:
        site.repo.post_run(name, conclusion)
    assert await site.forge.read_ci(site.head) == Ci("passed")
    site.repo.post_run("build", None)
    assert await site.forge.read_ci(site.head) == Ci("pending", "build")
    site.repo.post_run("lint", "failure", "3 errors")
    site.repo.post_run("lint", "success")
    failed = Ci("failed", "lint: failure\n3 errors\nhttp://github.localhost/runs/1")
    assert await site.forge.read_ci(site.head) == failed


async def test_a_workflow_between_jobs_or_unable_to_start_has_not_passed(site):
    site.repo.post_run("build", "success")
    site.repo.post_suite(None, runs=1)
    assert (await site.forge.read_ci(site.head)).state == "pending"
    site.repo.post_suite("startup_failure")
    assert (await site.forge.read_ci(site.head)).state == "failed"


@pytest.mark.parametrize(
    "rule",
    [
        None,
        {"type": "required_linear_history"},
        {"type": "pull_request", "parameters": {"allowed_merge_methods": ["squash"]}},
    ],
)
async def test_an_administrator_keeps_to_the_trunks_methods(site, rule):
    site.repo.rules, site.repo.linear = ([rule], False) if rule else ([], True)
    await site.open()
    with pytest.raises(Refusal, match="`merge` setting"):
        await site.settle()
    await site.settle(method="squash")


async def test_an_administrator_does_not_jump_the_merge_queue(site):
    site.repo.queue = True
    await site.open()
    await site.settle("merge queue")
    limit = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
    site.server.scripted["/graphql"] = (200, limit, SPENT)
    with pytest.raises(Unavailable) as caught:
        await site.merge()
    assert (caught.value.retry_after, site.repo.pulls()[0]["merged"]) == (900, False)


async def test_a_server_from_before_merge_queues_merges(site):
    await site.open()
    await site.settle("work out")
    error = {"message": "Field 'isMergeQueueEnabled' doesn't exist on type 'PullRequest'"}
    site.server.scripted["/graphql"] = (200, {"errors": [error]})
    assert await site.merge() is None


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        ((403, {"message": "API rate limit exceeded"}, SPENT), 900),
        ((429, {"message": "You have exceeded a secondary rate limit"}, {"Retry-After": "7"}), 7),
        ((502, b"<html>", {"Content-Type": "text/html"}), None),
        ((200, b'{"number":', {"Content-Length": "500"}), None),
    ],
)
async def test_limits_and_outages_come_through_gh(site, reply, wait):
    site.server.scripted["/pulls/1"] = reply
    with pytest.raises(Unavailable) as caught:
        await site.forge.read_pull(1)
    assert caught.value.retry_after == wait


async def test_the_token_does_not_follow_a_redirect_to_another_host(site):
    site.server.scripted["/pulls/1"] = (302, {}, {"Location": "http://elsewhere.localhost/"})
    with pytest.raises(Refusal):
        await site.forge.read_pull(1)
    assert "Authorization" not in site.server.strays.pop().headers


async def test_settings_for_a_terminal_do_not_garble_replies(site):
    settings = {"GH_FORCE_TTY": "80", "CLICOLOR_FORCE": "1", "GH_DEBUG": "api"}
    site.forge = site.connect(environment=site.server.environment | settings)
    assert (await site.open()).number == 1


async def test_a_missing_gh_is_named(site, tmp_path):
    with pytest.raises(Refusal, match="gh, which cannot be run"):
        await site.connect(environment={"PATH": str(tmp_path)}).read_pull(1)
