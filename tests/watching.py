"""A person's view of the seat `ann`, and of its tmux pane."""

import subprocess
import time

from tests.support import eventually


class Watched:
    def __init__(self, shop):
        self.shop = shop

    def send(self, text):
        return self.shop.ok("send", "ann", text)["id"]

    def receipt(self, id):
        return next(each["receipt"] for each in self.shop.ok("message", "show", id) if each["id"] == id)

    def await_receipt(self, id, receipt):
        self.eventually(lambda: self.receipt(id) == receipt)

    def await_read(self, id):
        self.await_receipt(id, "read")

    def show(self):
        return self.shop.ok("seat", "show", "ann")

    def await_state(self, state):
        return self.eventually(lambda: (seen := self.show())["state"] == state and seen)

    def eventually(self, look):
        try:
            return eventually(look)
        except AssertionError:
            print(self.shop.run("peek", "ann").stdout, self.show(), self.shop.run("log").stdout, sep="\n")
            raise

    def screen(self):
        return self.shop.ok("peek", "ann")["text"]

    def tmux(self, *args):
        attach = self.shop.ok("peek", "ann")["attach"]
        return subprocess.check_output([*attach[:3], *args], env=self.shop.env, text=True).strip()

    def press(self, *keys):
        for key in keys:
            self.tmux("send-keys", "-t", "=ann:", key)
            time.sleep(0.15)  # Escape and the next key together would be one key with Alt.
