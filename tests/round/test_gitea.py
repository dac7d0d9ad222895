"""Whole rounds through a real Gitea."""

import pytest

from tests.forges.gitea import running_gitea
from tests.round.test_remotes import colleague_commits
from tests.support import eventually

pytestmark = [pytest.mark.network, pytest.mark.timeout(400)]


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as gitea:
        yield gitea


@pytest.fixture
def repo(shop, gitea):
    repo = gitea.create_repository()
    shop.git("remote", "add", "origin", repo.push_url)
    shop.git("push", "-q", "origin", "main")
    shop.env |= gitea.environment
    return repo


def team(shop, behaviour="", ci=True, **settings):
    settings = {name.replace("_", "-"): value for name, value in {"forge_poll": "200ms", **settings}.items()}
    shop.team(
        behaviour,
        settings,
        {"forge": {"kind": "gitea", "ci": ci}, "install": "echo ran >> $SCRATCH/installs"},
    )


def trunk_files(shop):
    shop.git("fetch", "-q")
    return shop.files("origin/main")


def report_ci(shop, repo, state, round="1"):
    eventually(lambda: shop.ok("round", "show", round)["state"] == "awaiting-ci")
    repo.post_status(shop.git("rev-parse", f"teamd/r{round}/integration"), state)


@pytest.mark.parametrize(("mode", "rounds"), [("local-fast", ["1"]), ("pr-per-change", ["2", "3"])])
def test_a_round_closes_with_the_daemon_killed_at_each_step(shop, repo, mode, rounds):
    """Each move of a round is followed, at once, by a SIGKILL."""
    team(shop, development_mode=mode)
    shop.add("First")
    shop.add("Second", "--after", "1")
    shop.ok("round", "start", "--close")
    with shop.killing_the_daemon_at("round.") as kills:
        for round in rounds:
            eventually(lambda round=round: shop.run("round", "show", round).returncode == 0)
            report_ci(shop, repo, "success", round)
            (gate,) = eventually(lambda: shop.ok("gate", "list"))
            shop.as_owner("gate", "approve", gate["id"])
        shop.await_round("closed")

    hit = {
        "freeze",
        "reviewing",
        "checking",
        "pushing",
        "proposing",
        "awaiting-ci",
        "merging",
        "installing",
        "report",
    }
    assert hit <= {kind.removeprefix("round.") for kind in kills}
    assert [pull["merged"] for pull in repo.pulls()] == [True] * len(rounds)
    assert trunk_files(shop) == {"item-1.txt", "item-2.txt"}
    assert shop.read_when_written("installs") == "ran"


def test_red_ci_and_requested_changes_become_fix_items_on_one_pull_request(shop, repo):
    repo.protect(approvals=1)
    team(shop, "on_build() { echo ${GITEA_TOKEN:-none} > $SCRATCH/token; build_item; }", merge="squash")
    shop.add()
    shop.ok("round", "start", "--close")
    report_ci(shop, repo, "failure")
    shop.await_item_exists(2)
    shop.await_item(2, "closed")
    report_ci(shop, repo, "success")
    shop.as_owner("gate", "approve", shop.await_round("approval")["gates"][0]["id"])
    shop.await_round("awaiting-merge")

    (pull,) = repo.pulls()
    repo.request_changes(pull["number"], "Add a header")
    assert "Add a header" in shop.await_item_exists(3)["body"]
    shop.await_item(3, "closed")
    report_ci(shop, repo, "success")
    shop.as_owner("gate", "approve", shop.await_round("approval")["gates"][0]["id"])
    assert shop.run("round", "close").returncode == 3
    repo.approve(pull["number"])

    shop.await_round("closed")
    assert len(repo.pulls()) == 1 and len(trunk_files(shop)) == 3
    assert shop.git("log", "--format=%p", "origin/main").split("\n")[0].count(" ") == 0
    assert shop.read_when_written("token") == "none"


def test_the_next_round_starts_while_the_last_waits_for_a_merge_on_the_forge(shop, repo):
    team(shop, ci=False, merge="external")
    shop.add()
    shop.ok("round", "start", "--close")
    shop.await_round("awaiting-merge")
    shop.add("Apart")
    shop.add("After", "--after", "1")
    shop.ok("round", "start")
    shop.await_item(2, "closed")
    assert "not merged yet" in shop.item(3)["waits_for"]

    repo.merge(repo.pulls()[0]["number"])
    shop.await_item(3, "closed")
    assert shop.ok("round", "show", "1")["state"] == "closed"
    assert "item-1.txt" in shop.files("teamd/r2/item-3")


def test_silent_ci_a_forge_that_is_down_and_a_missing_login_each_stop_the_close_with_the_cause(
    shop, repo, gitea
):
    token = shop.env.pop("GITEA_TOKEN")
    team(shop, ci_timeout="1s", forge_poll="1s")
    shop.build()
    assert "GITEA_TOKEN" in shop.ok("round", "show")["warnings"][0]
    assert "GITEA_TOKEN" in shop.refused("round", "close")["message"] and shop.steps()["pr"] == "failed"

    shop.env["GITEA_TOKEN"] = token
    assert "CI is still silent" in shop.refused("round", "close")["message"]
    gitea.stop()
    try:
        assert "stopped at freeze" in shop.refused("round", "close")["message"]
    finally:
        gitea.start()
    repo.post_status(shop.git("rev-parse", "teamd/r1/integration"), "success")
    shop.ship()
    assert len(repo.pulls()) == 1


def await_colleague(shop, **settings):
    team(shop, ci=False, merge="external", **settings)
    shop.add()
    shop.ok("round", "start", "--close")
    shop.await_round("awaiting-merge")


@pytest.mark.parametrize(("command", "end"), [("item drop 1", "closed"), ("round abort", "aborted")])
def test_a_round_that_ends_unmerged_closes_its_pull_request(shop, repo, command, end):
    await_colleague(shop)
    shop.ok(*command.split())
    shop.await_round(end)
    assert [pull["state"] for pull in repo.pulls()] == ["closed"]


def test_what_has_just_been_merged_on_the_forge_cannot_be_dropped(shop, repo):
    await_colleague(shop, forge_poll="5m")
    repo.merge(1)
    for command in ("item drop 1", "item revise 1 --reason x", "round abort"):
        assert shop.refused(*command.split())["code"] == "shipped"


def test_a_merge_with_a_colleagues_commit_on_top_completes_the_round(shop, repo):
    await_colleague(shop)
    colleague_commits(shop, repo.push_url, "suggested", "teamd/r1/integration")
    assert "someone else has pushed" in shop.await_round("stopped")["summary"]
    repo.merge(1)
    assert "merged into origin/main" in shop.ok("round", "close")["summary"]
    assert shop.read_when_written("installs") == "ran"


def test_only_the_install_gets_the_forges_token(shop, repo):
    seen = "echo {} ${{GITEA_TOKEN:+token}} >> $SCRATCH/seen".format
    top = {"setup": seen("setup"), "checks": {"full": seen("check")}, "install": seen("install")}
    shop.team(
        f"on_build() {{ {seen('seat')}; build_item; }}", top={**top, "forge": {"kind": "gitea", "ci": False}}
    )
    shop.build()
    shop.ship()
    lines = set(shop.read_when_written("seen").splitlines())
    assert lines == {"setup", "seat", "check", "setup token", "install token"}  # The install is set up too.
