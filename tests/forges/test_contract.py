"""What every forge must do: real Gitea, and the real gh against a stand-in."""

import traceback

import pytest

from teamd.connectors.forges.base import Ci, Unavailable
from teamproto.errors import Refusal
from tests.forges.conftest import BRANCH

pytestmark = pytest.mark.network


async def refused(call, code):
    with pytest.raises(Refusal) as caught:
        await call
    assert caught.value.problem.code == code, caught.value.problem
    return caught.value


async def test_opening_twice_leaves_one_pull_request(site):
    assert await site.forge.find_pull(BRANCH, "main") is None
    pull = await site.open()
    assert (pull.number, pull.state, pull.head, pull.merged_as) == (1, "open", site.head, "")
    assert pull == await site.open() == await site.forge.find_pull(BRANCH, "main")
    assert pull == await site.forge.read_pull(1)
    assert len(site.repo.pulls()) == 1


async def test_the_latest_pull_request_is_found_behind_others(site):
    await site.open()
    site.repo.close(1)
    assert (await site.forge.find_pull(BRANCH, "main")).state == "closed"
    await refused(site.merge(), "pull-closed")
    await site.open()
    for other in ("a", "b"):
        site.push(other, other)
        await site.open(other)
    assert (await site.forge.find_pull(BRANCH, "main")).number == 2
    assert await site.forge.find_pull(BRANCH, "a") is None
    assert await site.forge.find_pull("teamd/round", "main") is None


async def test_names_and_prose_stay_text(site):
    branch, title, body = "teamd/é#1&x=%41+{owner}", "--title $(x) {repo}", '@/etc/hostname\n"`ü`"'
    site.push(branch, "odd")
    await site.forge.open_pull(branch, "main", title, body)
    assert [(pull["title"], pull["body"]) for pull in site.repo.pulls()] == [(title, body)]
    assert (await site.forge.find_pull(branch, "main")).number == 1


async def test_ci_passes_only_once_everything_has(site):
    assert await site.forge.read_ci(site.head) == await site.forge.read_ci("1" * 40) == Ci("silent")
    for context in "abcde":
        site.repo.post_status(site.head, "pending", context)
    assert sorted((await site.forge.read_ci(site.head)).detail.split(", ")) == list("abcde")
    site.repo.post_status(site.head, "failure", "e", "2 tests failed", "https://ci.example.com/7")
    failed = Ci("failed", "e: failure\n2 tests failed\nhttps://ci.example.com/7")
    assert await site.forge.read_ci(site.head) == failed
    for context in "bcde":
        site.repo.post_status(site.head, "success", context)
    assert await site.forge.read_ci(site.head) == Ci("pending", "a")
    site.repo.post_status(site.head, "success", "a")
    assert await site.forge.read_ci(site.head) == Ci("passed")


@pytest.mark.parametrize(("method", "parents"), [("merge-commit", 2), ("squash", 1), ("rebase", 1)])
async def test_each_method_merges_once(site, method, parents):
    await site.open()
    await site.settle(method=method)
    assert await site.merge(method) is None
    pull = await site.forge.read_pull(1)
    assert (pull.state, pull.head, pull.merged_as) == ("merged", site.head, site.trunk())
    assert len(site.trunk("%P").split()) == parents
    assert method == "rebase" or site.trunk("%B").startswith("Round 1\n\nAdds an export.")


async def test_a_later_push_is_not_merged(site):
    await site.open()
    before = site.trunk()
    later = site.push(BRANCH, "unreviewed.py")
    await site.settle(later[:12])
    assert site.trunk() == before


async def test_a_push_just_before_the_merge_is_not_merged(site):
    await site.open()
    before, send, pushed = site.trunk(), site.forge.send, []

    async def push_first(method, path, payload):
        if not path.endswith("/merge"):
            return await send(method, path, payload)
        pushed.append(site.push(BRANCH, "unreviewed.py"))
        # Gitea turns every merge down while it looks at a push, which would prove nothing.
        while "try again later" in (reply := await send(method, path, payload)).message:
            pass
        return reply

    site.forge.send = push_first
    await site.settle("catch up with a push")
    assert pushed and site.trunk() == before


async def test_an_administrator_waits_for_an_approval_and_a_check(site):
    site.repo.protect(approvals=1, checks=["ci"])
    await site.open()
    await site.settle("check")
    site.repo.post_status(site.head, "success")
    await site.settle("approval")
    site.repo.approve(1)
    await site.settle()
    assert site.trunk("%P").endswith(site.head)


async def test_a_branch_that_must_be_up_to_date_waits(site):
    before = site.push("main", "news")
    site.repo.protect(up_to_date=True)
    await site.open()
    await site.settle({"gitea": "behind", "github": "up to date"}[site.kind])
    assert site.trunk() == before


async def test_a_conflict_is_a_wait(site):
    before = site.push("main", "export.py", "other\n")
    await site.open()
    await site.settle("conflict")
    assert site.trunk() == before


async def test_a_forbidden_method_names_the_setting_before_anyone_approves(site):
    site.repo.forbid_merge_commits()
    site.repo.protect(approvals=1)
    await site.open()
    assert "`merge: squash`" in (await refused(site.merge(), "merge-method-forbidden")).problem.fix


async def test_requested_changes_stand_until_an_approval_or_a_push(site):
    async def asked():
        return (await site.forge.read_pull(1)).changes_requested

    await site.open()
    site.repo.request_changes(1, "Old.", [("export.py", 1, "Old.")])
    site.repo.approve(1)
    assert await asked() == ""
    site.repo.request_changes(1, "Quote the commas.", [("export.py", 2, "Here.")])
    site.repo.comment(1, "Thanks, though.")
    assert await asked() == "colin asks for changes:\nQuote the commas.\nexport.py:2: Here."
    mended = site.push(BRANCH, "export.py", "mended\n")
    await site.settle(mended[:12])
    assert await asked() == ""


async def test_a_merge_on_the_forge_keeps_its_head_when_the_branch_moves_or_goes(site):
    await site.open()
    site.repo.merge(1, "squash")
    merged = await site.forge.read_pull(1)
    assert (merged.state, merged.head, merged.merged_as) == ("merged", site.head, site.trunk())
    site.head = site.push(BRANCH, "later.py")
    assert await site.forge.read_pull(1) == merged
    await refused(site.merge(), "pull-moved")
    site.git("push", site.repo.push_url, f":{BRANCH}")
    assert await site.forge.find_pull(BRANCH, "main") == merged


async def test_a_renamed_repository_is_followed(site):
    site.repo.rename()
    await site.open()
    await site.settle()
    assert (await site.forge.find_pull(BRANCH, "main")).state == "merged"


@pytest.mark.parametrize("token", [None, "0123456789abcdef" * 2 + "01234567", "secret\nsecret"])
async def test_a_missing_or_rejected_login_names_the_mend(site, token):
    variable, mend = {"gitea": ("GITEA_TOKEN", "GITEA_TOKEN"), "github": ("GH_TOKEN", "gh auth login")}[
        site.kind
    ]
    environment = {name: value for name, value in site.server.environment.items() if name != variable}
    forge = site.connect(environment=environment | ({variable: token} if token else {}))
    refusal = await refused(forge.find_pull(BRANCH, "main"), "forge-login")
    assert mend in refusal.problem.fix
    assert not token or token[:6] not in "".join(traceback.format_exception(refusal)) + refusal.problem.fix


async def test_the_token_and_the_address_can_be_given(site):
    variable = {"gitea": "GITEA_TOKEN", "github": "GH_TOKEN"}[site.kind]
    environment = {**site.server.environment, variable: "wrong", "WORK": site.server.environment[variable]}
    settings = {"token_env": "WORK", "environment": environment}
    address = site.forge.address
    forge = site.connect(f"work-alias:{address.owner}/{address.name}.git", **settings, url=address.site)
    assert (await forge.open_pull(BRANCH, "main", "Round 1", "")).number == 1


async def test_a_repository_that_is_not_there_is_not_taken_for_silence(site):
    forge = site.connect(site.repo.url.replace("shop", "typo"))
    await refused(forge.find_pull(BRANCH, "main"), "forge-not-found")
    await refused(forge.read_ci(site.head), "forge-not-found")


async def test_a_forge_that_is_down_is_worth_trying_again(site):
    site.server.stop()
    try:
        with pytest.raises(Unavailable):
            await site.open()
    finally:
        site.server.start()
    assert (await site.open()).number == 1
