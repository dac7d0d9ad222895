"""The parent of every command that teamd starts. Run by path with `python -I -S`, so it imports none of ours.

It is a subreaper: a descendant that detaches itself becomes its child, so the daemon can always tell
whose process a caller is, and stop them all.

    runner.py FOLDER COMMAND...   a job: see `_run_job`
    runner.py - COMMAND...        in the foreground, on the caller's own terminal
"""

import os
import sys

PR_SET_CHILD_SUBREAPER = 36
SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXFSZ = 2, 3, 13, 15, 25  # Importing `signal` doubles the start-up.
NOT_FOUND = 127
SIGNALLED = 128


def _become_subreaper() -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _spawn(argv: list[str], new_session: bool) -> int | None:
    try:
        defaults = (SIGINT, SIGQUIT, SIGPIPE, SIGXFSZ)
        return os.posix_spawnp(argv[0], argv, os.environ, setsigdef=defaults, setsid=new_session)
    except OSError as error:
        os.write(2, os.fsencode(f"{argv[0]}: {error.strerror}\n"))
        return None


def _wait_for(child: int | None) -> int:
    while child:
        pid, status = os.wait()
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else SIGNALLED - code
    return NOT_FOUND


def _run_job(folder: str, argv: list[str]) -> None:
    """Start once the daemon, having stored our pid, sends a byte; say on standard output when it ends."""
    if not os.read(0, 1):
        return
    ended = os.dup(1)
    os.dup2(os.open(f"{folder}/input", os.O_RDONLY), 0)
    os.dup2(os.open(f"{folder}/output", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 1)
    os.dup2(1, 2)
    code = _wait_for(_spawn(argv, new_session=True))
    try:
        os.write(os.open(f"{folder}/exit", os.O_WRONLY | os.O_CREAT, 0o600), b"%d" % code)
        os.write(ended, b".")  # macOS does not wake a FIFO's reader for a close alone.
    except OSError:
        pass  # The daemon is down, and will read the file; or the disk is full, and the code is unknown.
    os.close(ended)
    try:
        while True:  # What the command left running stays ours.
            os.wait()
    except ChildProcessError:
        return


def _run_in_foreground(argv: list[str]) -> int:
    import signal

    for from_terminal in (SIGINT, SIGQUIT):
        signal.signal(from_terminal, signal.SIG_IGN)
    if child := _spawn(argv, new_session=False):
        signal.signal(SIGTERM, lambda number, _: os.kill(child, number))
    return _wait_for(child)


if __name__ == "__main__":
    _become_subreaper()
    if sys.argv[1] == "-":
        os._exit(_run_in_foreground(sys.argv[2:]))
    _run_job(sys.argv[1], sys.argv[2:])
    os._exit(0)
