import sqlite3
from contextlib import closing

import pytest
import trio

from teamd.store import timers
from teamd.store.clock import Clock
from teamd.store.database import Store
from teamproto.errors import Refusal


class FakeClock(Clock):
    """Follows trio's clock, which the test moves. `slept` is time that only the wall saw."""

    slept = 0.0

    def now(self):
        return trio.current_time() + self.slept


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "teamd.db", FakeClock())) as store:
        yield store


def add_project(store, name):
    store.run("INSERT INTO projects (git_dir, root, name) VALUES (?, '', '')", name)


def on_disk(store):
    with closing(sqlite3.connect(store.path)) as other:
        return sorted(name for (name,) in other.execute("SELECT git_dir FROM projects"))


async def test_concurrent_changes_share_a_commit_and_a_refused_one_takes_back_only_itself(store):
    statements = []
    store.execute("SELECT 1").connection.set_trace_callback(statements.append)

    def refused():
        add_project(store, "refused")
        raise Refusal("no", "No.", "None.")

    async def write(name):
        if name == "refused":
            with pytest.raises(Refusal):
                await store.write(refused)
        else:
            await store.write(lambda: add_project(store, name))
            assert name in on_disk(store)

    async with trio.open_nursery() as nursery:
        for name in ("a", "b", "refused", "c", "d"):
            nursery.start_soon(write, name)

    assert on_disk(store) == ["a", "b", "c", "d"]
    assert statements.count("COMMIT") == 1


async def test_a_full_database_refuses_the_change_and_recovers(store):
    pages = store.value("PRAGMA page_count")
    store.execute(f"PRAGMA max_page_count = {pages}")
    with pytest.raises(Refusal, match="full"):
        await store.write(lambda: add_project(store, "x" * 100_000))

    store.execute("PRAGMA max_page_count = 100000")
    await store.write(lambda: add_project(store, "after"))
    assert on_disk(store) == ["after"]


async def serve_timers(store, nursery, *delays):
    fired = []
    await store.write(lambda: [timers.arm(store, 1, delay, "test", delay) for delay in delays])
    nursery.start_soon(timers.serve, store, lambda timer: fired.append((timer.subject, trio.current_time())))
    return fired


async def test_timers_fire_once_in_order(store, nursery, autojump_clock):
    fired = await serve_timers(store, nursery, 60, 10)
    await trio.sleep(1000)
    assert fired == [(10, 10), (60, 60)]


async def test_the_machines_sleep_fires_no_timer(store, nursery, autojump_clock):
    fired = await serve_timers(store, nursery, 10, 60)
    await trio.sleep(5)
    store.clock.slept = 8 * 3600
    await store.write(lambda: timers.arm(store, 1, 20, "test", 20))
    await trio.sleep(1000)
    assert fired == [(10, 10), (20, 25), (60, 60)]
