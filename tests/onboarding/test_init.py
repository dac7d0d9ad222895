import os
import pty
import shutil

import pytest

from teamd.config.team import TEAM_FILE
from teamproto.errors import Refusal

PASSING = {
    "shop.py": "PRICE = 1\n",
    "tests/test_shop.py": "import unittest, shop\n"
    "class Shop(unittest.TestCase):\n    def test_price(self): self.assertEqual(shop.PRICE, 1)\n",
}


async def refused(attempt):
    with pytest.raises(Refusal) as caught:
        await attempt
    return caught.value.problem.code


async def test_folder_without_commits_or_repository_is_refused(repository):
    assert await refused(repository.init()) == "no-commits"
    shutil.rmtree(repository.root / ".git")
    assert await refused(repository.init()) == "not-a-repository"
    assert list(repository.root.iterdir()) == []


async def test_existing_file_is_replaced_only_by_force(repository):
    repository.commit({TEAM_FILE: "mine"})
    assert await refused(repository.init()) == "team-file-exists"
    assert (repository.root / TEAM_FILE).read_text() == "mine"
    await repository.init(force=True)
    assert repository.team().project == "shop"


async def test_file_in_the_folders_place_is_refused(repository):
    repository.commit({".teamd": ""})
    assert await refused(repository.init()) == "cannot-write"


async def test_feature_branch_is_not_the_trunk_and_its_files_do_not_count(repository):
    repository.commit({"Makefile": "test:\n"})
    repository.git("switch", "-qc", "feature")
    repository.commit({"go.mod": "", "main.go": ""})
    written = await repository.init()
    assert (written.trunk, written.checks[0].run) == ("main", "make test")
    assert "You are on feature" in written.notes[0]


async def test_origins_default_branch_wins_where_it_exists_locally(repository):
    repository.commit({})
    repository.git("update-ref", "refs/remotes/origin/release/next", "HEAD")
    repository.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release/next")
    assert (await repository.init()).trunk == "main"
    repository.git("branch", "release/next")
    assert (await repository.init(force=True)).trunk == "release/next"


async def test_chosen_trunk_must_exist(repository):
    repository.commit({})
    assert await refused(repository.init(trunk="mian")) == "no-branch"


@pytest.mark.parametrize("name", ["null", "1.10", "#1", "it's,{é}"])
async def test_odd_names_survive_the_file(repository, name):
    folder = f"{name}: [x] #y"
    repository.commit({f"{folder}/Makefile": b"\xff\ntest:\n", "lib/go.mod": "", "lib/a.go": ""})
    repository.git("branch", "-m", name)
    await repository.init()
    assert repository.team().trunk == name
    assert {(each.dir, each.paths) for each in repository.team().full} == {
        (folder, (folder,)),
        ("lib", ("lib",)),
    }


async def test_file_without_a_test_command_parses_and_says_what_to_fill_in(repository):
    repository.commit({})
    written = await repository.init()
    assert repository.team().full == ()
    assert "No test command" in written.notes[0]
    assert "# checks:" in (repository.root / TEAM_FILE).read_text()


@pytest.mark.parametrize(
    ("clis", "labs", "review_labs"),
    [
        ([], ["human", "human", "human"], 0),
        (["claude"], ["anthropic", "anthropic", "anthropic"], 0),
        (["claude", "codex"], ["anthropic", "anthropic", "openai"], 1),
        (["claude", "codex", "gemini"], ["anthropic", "google", "openai"], 1),
        (["opencode"], ["unknown", "unknown", "unknown"], 0),
        (["gemini", "opencode"], ["google", "google", "google"], 0),
    ],
)
async def test_reviewer_is_from_another_lab_where_there_is_one(repository, clis, labs, review_labs):
    repository.commit({})
    repository.install(*clis)
    written = await repository.init()
    team = repository.team()
    assert list(team.seats) == ["builder-1", "builder-2", "reviewer"]
    assert [seat.lab for seat in team.seats.values()] == labs
    assert team.settings["review_labs"] == review_labs
    assert any("review-labs: 0" in note for note in written.notes) == (review_labs == 0)
    assert not (repository.home / "ran").exists()


async def test_opencodes_lab_comes_from_its_configured_model(repository):
    repository.commit({})
    repository.install("claude", "opencode")
    config = repository.home / ".config/opencode/opencode.jsonc"
    config.parent.mkdir(parents=True)
    config.write_text('{"$schema": "https://example.com", // "model": "gpt"\n"model": "or/qwen3:free",}')
    await repository.init()
    reviewer = repository.team().seats["reviewer"]
    assert (reviewer.harness, reviewer.lab, reviewer.model) == ("opencode", "alibaba", "or/qwen3:free")


def test_without_a_terminal_init_only_writes_the_file(repository):
    repository.commit(PASSING)
    printed, _ = repository.start("init").communicate()
    assert "teamctl prove" in printed
    assert "Proving" not in printed
    assert repository.git("status", "--porcelain", "-uall") == f"?? {TEAM_FILE}\n"
    assert not (repository.home / "state").exists()


def test_written_file_passes_its_proof_and_leaves_the_worktree_clean(repository):
    repository.commit(PASSING)
    status, result = repository.teamctl("init", "--prove")
    assert status == 0
    assert [step["stage"] for step in result["proof"]["steps"]] == ["check"]
    assert result["proof"]["untracked"] == []


@pytest.mark.parametrize(("answer", "is_proved"), [(b"\n", True), (b"n\n", False)])
def test_at_a_terminal_init_offers_the_proof(repository, answer, is_proved):
    repository.commit(PASSING | {"shop.py": "PRICE = 2\n"})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    _, complaint = repository.start("init", stdin=terminal, stdout=terminal).communicate()
    os.close(terminal)
    os.close(keyboard)
    assert ("[check-failed]" in complaint) == is_proved
