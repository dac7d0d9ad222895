from pathlib import Path

from tests.support import bot, manual


def branches(shop):
    return shop.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/teamd").split()


def worktree(shop, seat):
    return Path(shop.ok("seat", "show", seat)["worktree"])


def test_clean_up_keeps_a_dirty_worktrees_work_under_a_named_ref(shop):
    shop.commit(".gitignore", ".env\ndata/\nnode_modules/\n*.key")
    (shop.root / ".env").write_text("same\n")
    shop.team(ann=bot(), top={"teardown": 'basename "$PWD" >> "$SCRATCH/torn-down"'})
    shop.build()
    shop.ship()
    assert shop.run("item", "try", "1", "--", "true").returncode == 0
    shop.seat("ann").sh(
        """echo edit >> README; touch draft; echo same > .env; mkdir data node_modules
        touch data/db node_modules/big forced.key; git add -f forced.key"""
    )
    ann, rae = worktree(shop, "ann"), worktree(shop, "rae")
    shop.git("init", "-q", "nested", cwd=rae)
    shop.mark("torn-down")
    refs = shop.git("for-each-ref")

    planned = shop.ok("clean", "--dry-run")
    assert shop.git("for-each-ref") == refs and (ann / "draft").exists()
    assert "try" not in (shop.scratch / "torn-down").read_text().split()

    cleaned = shop.ok("clean")
    assert [cleaned[key] for key in ("branches", "worktrees", "left")] == [
        planned[key] for key in ("branches", "worktrees", "left")
    ]
    assert branches(shop) == [] and not ann.exists() and str(ann) not in shop.git("worktree", "list")
    ref, _, folder = cleaned["kept"]
    assert shop.git("show", f"{ref}:README").endswith("edit")
    assert {"draft", "forced.key"} <= shop.kept_files() and "data/db" not in shop.kept_files()
    assert [str(path.relative_to(folder)) for path in sorted(Path(folder).rglob("*"))] == ["data", "data/db"]
    assert "try" in (shop.scratch / "torn-down").read_text().split()
    assert "another repository" in cleaned["left"][str(rae)] and (rae / "nested").exists()
    assert shop.seat("ann").sh("ls item-1.txt")


def test_clean_up_leaves_what_is_in_use_and_keeps_what_the_trunk_lacks(shop):
    shop.team(ann=manual(), bob=manual())
    ann, bob = shop.seat("ann"), shop.seat("bob")
    shop.add(), shop.add()
    shop.ok("round", "start")
    cancelled, unfinished = ann.take(), bob.take()
    ann.commit("abandoned")
    bob.commit("half")
    assert shop.run("clean").stdout == "There is nothing to clean.\n"
    assert "not-allowed" in shop.run("seat", "exec", "ann", "--", "teamctl", "clean").stderr

    shop.ok("item", "cancel", cancelled)
    removed = worktree(shop, "ann")
    shop.as_owner("seat", "remove", "ann")
    assert shop.ok("clean")["worktrees"] == [str(removed)]

    shop.ok("round", "abort", "--reason", "Enough")
    shop.await_round("aborted")
    shop.git("branch", "teamd/r9/another-daemons")
    shop.git("checkout", "-q", "teamd/r1/integration")
    cleaned = shop.ok("clean")
    assert cleaned["branches"] == [f"teamd/r1/item-{cancelled}"]
    assert set(cleaned["left"]) == {"teamd/r1/integration", f"teamd/r1/item-{unfinished}"}
    assert branches(shop) == [*sorted(cleaned["left"]), "teamd/r9/another-daemons"]
    assert shop.files(cleaned["kept"][0]) == {"abandoned"}
    assert shop.run("item", "diff", cancelled, "--", "--name-only").stdout == "abandoned\n"
