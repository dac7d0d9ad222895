"""Timing things side by side, and printing how they compare."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from teamd.demo.scratch import Scratch

TEAMCTL = str(Path(sys.executable).with_name("teamctl"))
missed: list[str] = []


def medians(actions: Mapping[str, Callable[[], object]], rounds: int, in_a_row: int = 1) -> dict[str, float]:
    """Seconds for each action. They take turns, so that the machine's moods fall on all alike."""
    samples: dict[str, list[float]] = {name: [] for name in actions}
    for round in range(-1, rounds):  # The first is a warm-up.
        for name, action in actions.items():
            for _ in range(in_a_row):
                began = time.perf_counter()
                action()
                if round >= 0:
                    samples[name].append(time.perf_counter() - began)
    return {name: statistics.median(times) for name, times in samples.items()}


def program(scratch: Scratch, argv: Sequence[str], stdin: bytes = b"") -> Callable[[], object]:
    return lambda: subprocess.run(
        argv,
        cwd=scratch.repository,
        env=scratch.environment,
        input=stdin,
        stdout=subprocess.DEVNULL,
        check=True,
    )


def row(name: str, figure: str, ratio: float | None = None, limit: float | None = None) -> None:
    verdict = ""
    if ratio is not None and limit is not None:
        verdict = f"{'within' if ratio <= limit else 'MISSED'} {limit:g}x"
        if ratio > limit:
            missed.append(name)
    print(
        f"  {name:58} {figure:>11} {'' if ratio is None else f'{ratio:5.2f}x':>7}  {verdict}".rstrip(),
        flush=True,
    )


def compare(seconds: Mapping[str, float], limits: Mapping[str, float]) -> None:
    """The first is the floor."""
    floor = next(iter(seconds.values()))
    for name, taken in seconds.items():
        row(
            name,
            f"{taken * 1000:.3f} ms" if floor < 0.005 else f"{taken * 1000:.1f} ms",
            taken / floor,
            limits.get(name),
        )
