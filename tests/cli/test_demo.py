"""The demo, from this checkout and from each way of installing."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import TEAMCTL

CHECKOUT = Path(__file__).parents[2]


def run_demo(teamctl, scratch):
    (scratch / "tmp").mkdir()
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "TMPDIR": str(scratch / "tmp")}
    done = subprocess.run(
        [*teamctl, "demo"],
        cwd=scratch,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for moment in ("it conflicts with", "` exited with 1", "Round 1 is closed: merged into main"):
        assert moment in done.stdout
    assert list((scratch / "tmp").iterdir()) == []
    ours = [
        p
        for p in psutil.process_iter(["environ", "cmdline"])
        if (p.info["environ"] or {}).get("HOME") == str(scratch)
    ]
    assert psutil.wait_procs(ours, timeout=5)[1] == []


def test_the_demo_closes_a_round_and_leaves_nothing_behind(tmp_path):
    run_demo(TEAMCTL, tmp_path)


@pytest.mark.network
@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_where_teamd_is_installed(tmp_path, source):
    wanted = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path / "dist", CHECKOUT], check=True)
        (wanted,) = (tmp_path / "dist").glob("*.whl")
    venv = tmp_path / "a venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    install = [venv / "bin/python", "-m", "pip", "install", "-q", "-c", CHECKOUT / "constraints.txt", wanted]
    subprocess.run(install, check=True)
    run_demo([venv / "bin/teamctl"], tmp_path)
