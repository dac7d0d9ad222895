"""A real CLI in a seat of a real daemon, and a person's view of its tmux pane."""

import re
import threading
from contextlib import contextmanager

from tests.harnesses import offline
from tests.harnesses.model import ScriptedModel, Shell, Write
from tests.support import bot
from tests.watching import Watched

CLIS = tuple(offline.RECIPES)


def use(shop, model, *clis, trusted=True):
    """Give the shop the environment in which these CLIs reach the scripted model, and nothing else."""
    home = shop.scratch / "home"
    ours = {name: shop.env[name] for name in ("TEAMD_HOME", "SCRATCH")}
    shop.env = offline.environment(home, model.url, *clis) | ours
    for cli in clis if trusted else ():
        offline.RECIPES[cli].trust(home, shop.root)


def seat(cli, role="builder", **more):
    return {"role": role, "harness": cli, **({"lab": "acme"} if cli == "opencode" else {}), **more}


def follow(request):
    """The prompt and the results since, having first fetched the prompt where only a pointer was typed."""
    if "Run: teamctl next" in request.prompt:
        return (request.results[0], request.results[1:]) if request.results else (None, ())
    return request.prompt, request.results


def agent(request):
    """Does what its prompt says, as a model would. It breaks the check on the item called Careless."""
    prompt, results = follow(request)
    plan = []
    if prompt is None:
        return Shell("teamctl next")
    if match := re.search(r"\bFix item (\d+)", prompt):
        item = match[1]
        plan = [Shell(f"git mv broken item-{item}.txt && git commit -m Mend"), Shell(f"teamctl done {item}")]
    elif match := re.search(r"\bItem (\d+): (\w+)", prompt):
        item, title = match.groups()
        plan = [
            Shell(f"teamctl ack {item} --eta 5"),
            Write("broken" if title == "Careless" else f"item-{item}.txt", title),
            Shell(f"git add -A && git commit -m 'Build item {item}'"),
            Shell(f"teamctl done {item} --summary - <<'EOF'\nBuilt `{title}`.\nEOF"),
        ]
    elif "Review round" in prompt:
        plan = [Shell("teamctl review accept")]
    return plan[len(results)] if len(results) < len(plan) else "Done."


class Live(Watched):
    """The seat `ann`. A message that says `do NAME` is answered by `replies[NAME]`, and then with text."""

    def __init__(self, shop, cli, model):
        super().__init__(shop)
        self.cli, self.model = cli, model
        self.recipe = offline.RECIPES[cli]
        self.released = threading.Event()
        self.replies = {"dialog": self.recipe.DIALOG, "limit": self.recipe.USAGE_LIMIT}
        model.script = self.answer

    def answer(self, request):
        prompt, results = follow(request)
        wanted = re.findall(r"\bdo (\w+)", prompt or "")
        if not wanted:
            return agent(request)
        if wanted[-1] == "hang":
            self.released.wait(120)
        return "Done." if results else self.replies.get(wanted[-1], "Done.")

    def warm_up(self):
        self.await_read(self.send("Hello"))
        self.await_state("idle")


@contextmanager
def live_seat(shop, cli, settings=None, trusted=True, **more):
    with ScriptedModel(agent) as model:
        use(shop, model, cli, trusted=trusted)
        live = Live(shop, cli, model)
        shop.team(settings=settings, ann=seat(cli, **more), rae=bot("reviewer"))
        shop.add("Waiting")  # With no round it is not offered, and a seat with no turn is idle, not done.
        try:
            yield live
        finally:
            shop.run("halt")
            live.released.set()
