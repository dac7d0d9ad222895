import sys

from benchmarks import commands, requests, states, timing, words

with states.small() as small, states.large() as large:
    small.teamctl("item", "add", "The first")
    commands.measure({"small": small, "large": large})
    requests.measure({"small": small, "large": large})
words.measure()
sys.exit(f"Missed: {'; '.join(timing.missed)}" if timing.missed else 0)
