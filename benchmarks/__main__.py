import sys

from benchmarks import commands, delivery, mcp_tools, requests, states, timing, train, words

with states.small() as small, states.large() as large:
    small.teamctl("item", "add", "The first")
    commands.measure({"small": small, "large": large})
    requests.measure({"small": small, "large": large})
    mcp_tools.measure({"small": small, "large": large})
delivery.measure()
train.measure()
words.measure()
sys.exit(f"Missed: {'; '.join(timing.missed)}" if timing.missed else 0)
