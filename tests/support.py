"""A user's view of teamd: a real repository, a real daemon, and `teamctl` run as a program."""

import fcntl
import json
import os
import pty
import signal
import sqlite3
import subprocess
import sys
import termios
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from teamctl.client import Client

TEAMCTL = [sys.executable, "-m", "teamctl"]
BOT = f"sh {Path(__file__).with_name('bot.sh')}"
PATIENCE = 90


def bot(role="builder", lab=None):
    return {
        "role": role,
        "harness": "command",
        "run": BOT,
        "lab": lab or ("north" if role == "builder" else "south"),
    }


def manual(role="builder", lab=None):
    return {"role": role, "harness": "manual", "lab": lab or ("north" if role == "builder" else "south")}


def eventually(look):
    """What `look` finds, once it finds something."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class Shop:
    def __init__(self, scratch):
        self.scratch = scratch
        self.root = scratch / "shop"
        self.home = scratch / "state"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch),
            "LANG": "C.UTF-8",
            "SCRATCH": str(scratch),
            "TEAMD_HOME": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.root.mkdir()
        (scratch / ".gitconfig").write_text("[user]\nname = Owner\nemail = owner@example.com\n")
        (scratch / "turns").touch()
        self.git("init", "-q", "-b", "main")
        self.commit("README", "A shop.")

    # The repository

    def git(self, *args, cwd=None):
        return subprocess.check_output(["git", *args], cwd=cwd or self.root, env=self.env, text=True).strip()

    def sh(self, script, *args):
        """As the operator, with `teamctl` on PATH."""
        env = self.env | {"PATH": f"{self.home}/bin:{self.env['PATH']}"}
        subprocess.run(["sh", "-ec", script, "sh", *args], cwd=self.root, env=env, check=True)

    def commit(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(f"{text}\n")
        self.git("add", name)
        self.git("commit", "-qm", f"Owner writes {name}")

    def files(self, revision="main"):
        return set(self.git("ls-tree", "-r", "--name-only", revision).splitlines()) - {
            "README",
            ".teamd/team.yaml",
        }

    def subjects(self, revision="main"):
        return self.git("log", "--no-merges", "--format=%s", revision).splitlines()

    def kept_files(self):
        refs = self.git("for-each-ref", "--format=%(refname)", "refs/teamd/kept").splitlines()
        return {name for ref in refs for name in self.files(ref)}

    # teamctl

    def run(self, *args, cwd=None, stdin="", env=None):
        return subprocess.run(
            [*TEAMCTL, *args],
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            start_new_session=True,
            timeout=PATIENCE,
        )

    def ok(self, *args, **options):
        done = self.run(*args, "--json", **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def refused(self, *args, exit=1, **options):
        done = self.run(*args, "--json", **options)
        assert done.returncode == exit, done.stdout + done.stderr
        error = json.loads(done.stdout)["error"]
        assert error["message"] and error["fix"]
        return error

    def open_terminal(self, *args, watched=True):
        """Start teamctl on a terminal of its own. Unless that is `watched`, what it shows is discarded."""
        keyboard, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (40, 120))
        process = subprocess.Popen(
            [*TEAMCTL, *args],
            cwd=self.root,
            env=self.env | {"TERM": "xterm"},
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(terminal)

        def discard():
            with suppress(OSError):
                while os.read(keyboard, 65536):
                    pass

        if not watched:
            threading.Thread(target=discard, daemon=True).start()
        return process, keyboard

    def at_terminal(self, *args, typed="yes", before_typing=lambda: None):
        """Run on a terminal, answering each prompt. Returns the exit code and the screen."""
        process, keyboard = self.open_terminal(*args)
        screen, answered = b"", 0
        with suppress(OSError):
            while more := os.read(keyboard, 65536):
                screen += more
                if screen.count(b"Type yes:") > answered:
                    answered += 1
                    before_typing()
                    os.write(keyboard, f"{typed}\n".encode())
        code = process.wait()
        os.close(keyboard)
        return code, screen.decode()

    def as_owner(self, *args):
        code, screen = self.at_terminal(*args)
        assert code == 0, screen
        return screen

    def seat(self, name):
        return SeatShell(self, name)

    # The team

    def write_team(self, seats, settings=None, **top):
        team = {
            "trunk": "main",
            "checks": {"full": "test ! -e broken"},
            "settings": settings,
            "seats": seats,
            **top,
        }
        (self.root / ".teamd").mkdir(exist_ok=True)
        (self.root / ".teamd/team.yaml").write_text(json.dumps(team, indent=2))

    def team(self, behaviour="", settings=None, top=None, **seats):
        """Agree a team. Unless the seats say otherwise, `ann` builds and `rae` reviews."""
        seats = seats or {"ann": bot()}
        seats = {
            name: seat for name, seat in {**seats, "rae": seats.get("rae", bot("reviewer"))}.items() if seat
        }
        self.behave(behaviour)
        self.write_team(seats, settings, **top or {})
        self.as_owner("agree")

    def behave(self, behaviour):
        (self.scratch / "behaviour.new").write_text(behaviour)
        (self.scratch / "behaviour.new").replace(self.scratch / "behaviour.sh")

    def add(self, title="An item", *options):
        return self.ok("item", "add", title, *options)["id"]

    def build(self, count=1):
        """Add items, start a round and wait for them all to end."""
        for number in range(count):
            self.add(f"Item {number + 1}")
        self.ok("round", "start")
        self.ok("round", "wait")

    def close_to_gate(self):
        done = self.run("round", "close")
        assert done.returncode == 3, done.stdout + done.stderr
        (gate,) = self.ok("gate", "list")
        return gate

    def ship(self):
        self.as_owner("gate", "approve", self.close_to_gate()["id"])
        return self.ok("round", "close")

    # Looking

    def item(self, id):
        return self.ok("item", "show", str(id))

    def await_item(self, id, state):
        return eventually(lambda: (item := self.item(id))["state"] == state and item)

    def await_item_exists(self, id):
        eventually(lambda: self.run("item", "show", str(id)).returncode == 0)
        return self.item(id)

    def await_round(self, state):
        return eventually(lambda: (round := self.ok("round", "show"))["state"] == state and round)

    def steps(self):
        return {step["name"]: step["outcome"] for step in self.ok("round", "show")["steps"]}

    def events(self, *kinds):
        found = [json.loads(line) for line in self.run("log", "--json").stdout.splitlines()]
        return [event for event in found if not kinds or event["kind"] in kinds]

    def inbox(self):
        return "\n".join(message["text"] for message in self.ok("inbox", "--all"))

    def turns(self, kind=None):
        return [
            line
            for line in (self.scratch / "turns").read_text().splitlines()
            if kind in (None, line.split()[1])
        ]

    def prompt(self, turn, item="none"):
        return (self.scratch / f"prompt-{turn}-{item}").read_text()

    def mark(self, name):
        (self.scratch / name).touch()

    def await_mark(self, name):
        eventually((self.scratch / name).exists)

    def read_when_written(self, name):
        path = self.scratch / name
        return eventually(lambda: path.exists() and path.read_text().strip())

    # The daemon

    def daemon_pid(self):
        return self.ok("status")["daemon"]["pid"]

    def kill_daemon(self):
        pid = self.daemon_pid()
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not is_running(pid))

    @contextmanager
    def killing_the_daemon_at(self, prefix):
        """SIGKILL it as soon as it logs such an event. Yields the kinds of those events."""
        kinds, stop = [], threading.Event()

        def watch():
            with closing(sqlite3.connect(self.home / "teamd.db")) as db:
                cursor, pid = 0, self.daemon_pid()
                while not stop.wait(0.002) or cursor < db.execute("SELECT max(id) FROM events").fetchone()[0]:
                    rows = db.execute("SELECT id, kind FROM events WHERE id > ?", [cursor]).fetchall()
                    cursor = rows[-1][0] if rows else cursor
                    if found := [kind for _, kind in rows if kind.startswith(prefix)]:
                        os.kill(pid, signal.SIGKILL)
                        kinds.extend(found)
                        eventually(lambda pid=pid: not is_running(pid))
                        pid = self.daemon_pid()

        killer = threading.Thread(target=watch)
        killer.start()
        try:
            yield kinds
        finally:
            stop.set()
            killer.join()

    def shut_down(self):
        client = Client(str(self.home))
        if client.connect() or (self.home / "bin").exists():
            client.close()
            self.run("halt")
            self.run("daemon", "stop")
        log = self.home / "teamd.log"
        assert not log.exists() or "Traceback" not in log.read_text(), log.read_text()


class SeatShell:
    """Commands run as a seat, through `seat exec`."""

    def __init__(self, shop, name):
        self.shop = shop
        self.prefix = ("seat", "exec", name, "--")

    def ok(self, *args):
        return self.shop.ok(*self.prefix, "teamctl", *args)

    def refused(self, *args, **options):
        return self.shop.refused(*self.prefix, "teamctl", *args, **options)

    def sh(self, script):
        done = self.shop.run(*self.prefix, "sh", "-ec", script)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, name, text="text"):
        self.sh(f"echo '{text}' > {name}; git add -A; git commit -qm 'Write {name}'")

    def take(self):
        item = self.ok("next", "--timeout", "60")["item"]
        self.ok("ack", "--eta", "5")
        return item

    def build(self, name, text="text"):
        item = self.take()
        self.commit(name, text)
        self.ok("done")
        return item
