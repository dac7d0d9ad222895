import json
import os
import signal

import psutil
import pytest

from teamd.config.team import TEAM_FILE
from teamd.onboarding.prove import prove
from teamd.onboarding.wording import verdict
from teamproto.errors import Refusal

DETACH = "import subprocess as s; print(s.Popen(['sleep', '60'], start_new_session=True, stdout=-3).pid)"


def write_team(repository, full, **rest):
    seats = {"ann": {"role": "builder", "harness": "claude"}}
    repository.write({TEAM_FILE: json.dumps({"checks": {"full": full}, "seats": seats, **rest})})


async def proved(repository):
    return await prove(str(repository.root), repository.environment, lambda _: None)


async def problem(repository):
    with pytest.raises(Refusal) as caught:
        await proved(repository)
    assert_no_worktree_is_left(repository)
    return caught.value.problem


def assert_no_worktree_is_left(repository):
    assert len(repository.git("worktree", "list").splitlines()) == 1
    assert list((repository.home / "tmp").iterdir()) == []


def assert_ends(pid):
    try:
        process = psutil.Process(int(pid))
        while process.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([process], timeout=0.01)
    except psutil.NoSuchProcess:
        pass


@pytest.fixture(autouse=True)
def committed(repository, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(repository.home / "tmp"))
    repository.commit({"web/page": "", "notes": ""})


async def test_checks_run_after_setup_on_the_trunks_files_alone(repository):
    repository.write({"draft": ""})
    check = {"run": "test -f page && test -d ../made && test ! -e ../draft", "dir": "web"}
    write_team(repository, check, setup="mkdir made")
    before = repository.git("status", "--porcelain")
    proof = await proved(repository)
    assert [(step.stage, step.dir) for step in proof.steps] == [("setup", "."), ("check", "web")]
    assert repository.git("status", "--porcelain") == before
    assert not (repository.root / "made").exists()
    assert_no_worktree_is_left(repository)


async def test_files_left_behind_are_warned_of(repository):
    write_team(repository, "echo x > report.xml; echo x > notes; mkdir -p ro/in; chmod a-w ro")
    proof = await proved(repository)
    assert (proof.untracked, proof.modified) == (["report.xml"], ["notes"])
    assert "report.xml" in verdict(proof)
    assert_no_worktree_is_left(repository)


async def test_failed_setup_stops_the_proof_with_its_output(repository):
    write_team(repository, ': > "$HOME/checked"', setup="printf 'no \\377 deps' >&2; exit 7")
    found = await problem(repository)
    assert (found.code, found.details["output"]) == ("setup-failed", "no \ufffd deps")
    assert "status 7" in found.message
    assert not (repository.home / "checked").exists()


async def test_folder_that_the_trunk_lacks_is_named(repository):
    write_team(repository, {"run": "true", "dir": "api"})
    assert "no such folder" in (await problem(repository)).message


async def test_check_that_hangs_is_stopped_at_the_timeout(repository):
    write_team(repository, "sleep 60", settings={"check-timeout": "0.1s"})
    assert (await problem(repository)).code == "check-timed-out"


async def test_there_must_be_a_file_a_check_and_a_trunk(repository):
    assert (await problem(repository)).code == "no-team-file"
    write_team(repository, None)
    assert (await problem(repository)).code == "no-checks"
    write_team(repository, "true", trunk="gone")
    assert (await problem(repository)).code == "no-branch"


@pytest.mark.timeout(30)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_removes_the_worktree_and_its_processes(repository, number):
    os.mkfifo(repository.home / "pids")
    write_team(repository, f'{{ python3 -c "{DETACH}" 2>&-; echo $$; }} > "$HOME/pids"; sleep 60')
    process = repository.start("prove", "--json")
    pids = (repository.home / "pids").read_text().split()
    process.send_signal(number)
    printed, _ = process.communicate()
    assert (process.returncode, json.loads(printed)["error"]["code"]) == (1, "interrupted")
    assert_no_worktree_is_left(repository)
    assert len(pids) == 2
    for pid in pids:
        assert_ends(pid)
