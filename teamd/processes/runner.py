"""The parent of every command that teamd starts. Run by path with `python -I -S`, so it imports none of ours.

It is a subreaper: a descendant that detaches itself becomes its child, so the daemon can always tell
whose process a caller is, and stop them all.

    runner.py job FOLDER COMMAND...   with its input and output in FOLDER
    runner.py pane FOLDER             on a tmux pane's terminal
    runner.py exec FD COMMAND...      on the caller's terminal; the exit code is written to FD
"""

import _signal  # type: ignore[import-not-found]  # `signal` imports `enum`, which doubles the start-up.
import marshal
import os
import sys

PR_SET_CHILD_SUBREAPER = 36
NOT_FOUND = 127
SIGNALLED = 128
_FROM_KEYS = (_signal.SIGINT, _signal.SIGQUIT, _signal.SIGTSTP)
_TO_END = (_signal.SIGTERM, _signal.SIGHUP)


def _run(argv: list[str], folder: str = "", on_terminal: bool = True) -> int:
    """Run the command, and return its exit code. A signal meant to end it never ends the runner."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (*_FROM_KEYS, *_TO_END):
        _signal.signal(number, _signal.SIG_IGN)
    defaults = (*_FROM_KEYS, *_TO_END, _signal.SIGPIPE, _signal.SIGXFSZ)
    try:
        child = os.posix_spawnp(argv[0], argv, os.environ, setsigdef=defaults, setsid=not on_terminal)
    except OSError as error:
        os.write(2, os.fsencode(f"{argv[0]}: {error.strerror}\n"))
        return NOT_FOUND
    if folder:
        _note(f"{folder}/pid", child)
    for number in _TO_END if on_terminal else ():
        _signal.signal(number, lambda number, _: os.kill(child, number))
    while (ended := os.wait())[0] != child:
        pass
    for number in _TO_END:
        _signal.signal(number, _signal.SIG_IGN)
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else SIGNALLED - code


def _note(path: str, number: int) -> None:
    try:
        with open(path, "w") as file:
            file.write(str(number))
    except OSError:  # The disk is full, and the number stays unknown.
        return


def _finish(listener: int, code: int) -> None:
    """Say that the command has ended, then stay as the parent of whatever it left running."""
    try:  # noqa: SIM105
        os.write(listener, bytes([code]))  # macOS does not wake a FIFO's reader for a close alone.
    except OSError:  # The daemon is down, and will read the file.
        pass
    os.closerange(0, listener + 1)
    try:
        while True:
            os.wait()
    except ChildProcessError:
        os._exit(0)


def _job(folder: str, *argv: str) -> None:
    """Start once the daemon, having stored our pid, sends a byte."""
    if not os.read(0, 1):
        return
    alive = os.dup(1)
    os.dup2(os.open(f"{folder}/input", os.O_RDONLY), 0)
    os.dup2(os.open(f"{folder}/output", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 1)
    os.dup2(1, 2)
    code = _run(list(argv), folder, on_terminal=False)
    _note(f"{folder}/exit", code)
    _finish(alive, code)


def _pane(folder: str) -> None:
    """The command comes through a FIFO: its environment holds secrets, which tmux and the disk never see."""
    orders = os.open(f"{folder}/orders", os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(orders, True)
    alive = os.open(f"{folder}/alive", os.O_RDWR)
    os.write(alive, b"%d" % os.getpid())
    with open(orders, "rb") as file:
        argv, cwd, environment = marshal.loads(file.read())
    environment["TERM"] = os.environ["TERM"]
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    code = _run(argv, folder)
    _note(f"{folder}/exit", code)
    _finish(alive, code)


def _exec(listener: str, *argv: str) -> None:
    os.set_inheritable(int(listener), False)
    _finish(int(listener), _run(list(argv)))


if __name__ == "__main__":
    {"job": _job, "pane": _pane, "exec": _exec}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
