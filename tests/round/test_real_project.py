"""A round on a published project's source, checked by its own test suite."""

import os
import subprocess
import sys
import tarfile

import pytest

from tests.support import bot

pytestmark = pytest.mark.network

SDIST = "toolz==1.0.0"
ITEMS = 20

# Each item adds a module and its test. The module imports those of the items that it comes after.
BEHAVIOUR = r"""on_build() {
    teamctl ack --eta 5
    n=$TEAMD_ITEM
    for before in $(echo "$prompt" | sed -n 's/^needs //p')
    do echo "import toolz.extra_$before"; done > toolz/extra_$n.py
    echo "VALUE = $n" >> toolz/extra_$n.py
    printf 'from toolz.extra_%s import VALUE\ndef test_value():\n    assert VALUE == %s\n' $n $n \
        > toolz/tests/test_extra_$n.py
    git add toolz && git commit -qm "Add extra $n" && teamctl done
}"""


def snapshot(shop):
    files = [path for path in shop.root.rglob("*") if path.is_file() and ".git" not in path.parts]
    stamps = {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in [*files, shop.root / ".git/index"]
    }
    return stamps, shop.git("rev-parse", "HEAD"), shop.git("symbolic-ref", "HEAD")


@pytest.mark.timeout(600)
def test_twenty_items_on_four_seats_reach_the_trunk_exactly_once(shop):
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", "toolz", SDIST]
    subprocess.run(download, cwd=shop.scratch, check=True)
    with tarfile.open(next(shop.scratch.glob("toolz-*.tar.gz"))) as archive:
        archive.extractall(shop.scratch / "sdist", filter="data")
    for path in next((shop.scratch / "sdist").iterdir()).iterdir():
        os.rename(path, shop.root / path.name)
    shop.git("add", "-A")
    shop.git("commit", "-qm", "Import")
    suite = f"{sys.executable} -B -m pytest -q -p no:cacheprovider toolz"
    seats = {name: bot() for name in ("ann", "bob", "cy", "di")}
    shop.team(BEHAVIOUR, top={"checks": {"full": suite}}, **seats)
    for number in range(1, ITEMS + 1):
        after = [str(each) for each in (number - 4, number - 7) if each > 0]
        shop.add(
            f"Extra {number}", "--body", f"needs {' '.join(after)}", *(f"--after={each}" for each in after)
        )
    (shop.root / "README").write_text("An edit in progress.")
    before = snapshot(shop)

    shop.ok("round", "start", "--close")
    while shop.run("round", "wait", "--timeout", "60").returncode == 4:
        pass
    gate = shop.close_to_gate()
    assert snapshot(shop) == before
    shop.as_owner("gate", "approve", gate["id"])

    assert sorted(each for each in shop.subjects() if each.startswith("Add")) == sorted(
        f"Add extra {n}" for n in range(1, ITEMS + 1)
    )
    assert {item["holder"] for item in shop.ok("item", "list")} == set(seats)
    assert shop.events("item.rejected", "item.stalled") == []
    assert shop.git("status", "--porcelain", "--untracked-files=no") == "M README"
    assert f"{ITEMS} passed" in subprocess.check_output(
        f"{suite} -k test_extra", shell=True, cwd=shop.root, text=True
    )
