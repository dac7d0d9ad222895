"""A real Gitea on loopback, in a scratch folder.

    with running_gitea(folder) as gitea:        # a few seconds, so share one between tests
        repo = gitea.create_repository()        # empty and private; its trunk is `main`
        git("push", repo.push_url, "main")
        environment = gitea.environment         # the owner's GITEA_TOKEN
        repo.protect(approvals=1, checks=["ci"])
        repo.post_status(commit, "success")
        repo.approve(repo.pulls()[0]["number"])

The owner administers the whole server. The colleague may write to every repository.
"""

import contextlib
import itertools
import os
import re
import socket
import subprocess
import time
from pathlib import Path

import httpx

PROGRAMS = Path(__file__).parents[2] / ".harnesses/conda/bin"
OWNER, COLLEAGUE = "olive", "colin"
PATIENCE_SECONDS = 60

_CONFIG = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = {page_size}
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[log]
LEVEL = Warn
"""


def eventually(look):
    """The first true thing that `look` returns. Gitea does much of its work in queues."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "Gitea never got there"
        time.sleep(0.1)
    return found


@contextlib.contextmanager
def running_gitea(folder, page_size=50):
    gitea = GiteaServer(Path(folder), page_size)
    with gitea.client:
        try:
            gitea.start()
            yield gitea
        finally:
            gitea.stop()


class GiteaServer:
    def __init__(self, folder, page_size):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.folder = folder
        self.url = f"http://127.0.0.1:{port}"
        self.client = httpx.Client(base_url=f"{self.url}/api/v1", trust_env=False, timeout=PATIENCE_SECONDS)
        self._process = None
        self._names = (f"shop{number}" for number in itertools.count(1))
        self._command = [PROGRAMS / "gitea", "--work-path", folder, "--config", folder / "app.ini"]
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": "gitea"}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "app.ini").write_text(_CONFIG.format(folder=folder, port=port, page_size=page_size))
        self._run("migrate")
        self.tokens = {OWNER: self._add_user(OWNER, "--admin"), COLLEAGUE: self._add_user(COLLEAGUE)}
        self.environment = {"GITEA_TOKEN": self.tokens[OWNER]}

    def start(self):
        """Returns once it answers, at the same address as before."""
        with (self.folder / "log.txt").open("a") as log:
            self._process = subprocess.Popen(
                [*self._command, "web"], env=self._environment, cwd=self.folder, stdout=log, stderr=log
            )
        eventually(self._answers)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def create_repository(self):
        name = next(self._names)
        self.api("POST", "/user/repos", name=name, private=True, default_branch="main")
        repository = Repository(self, name)
        repository.api("PUT", f"/collaborators/{COLLEAGUE}", permission="write")
        return repository

    def request(self, method, path, user=OWNER, **fields):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        return self.client.request(method, path, json=fields or None, headers=headers)

    def api(self, method, path, user=OWNER, **fields):
        response = self.request(method, path, user, **fields)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def _answers(self):
        assert self._process.poll() is None, (self.folder / "log.txt").read_text()
        with contextlib.suppress(httpx.TransportError):
            return self.client.get("/version").is_success

    def _run(self, *args):
        done = subprocess.run(
            [*self._command, *args], env=self._environment, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _add_user(self, name, *flags):
        said = self._run(
            *("admin", "user", "create", "--username", name, "--email", f"{name}@example.com"),
            *("--random-password", "--must-change-password=false", "--access-token", *flags),
        )
        return re.search(r"\b[0-9a-f]{40}\b", said)[0]


class Repository:
    """`url` has no login in it; `push_url` has the owner's, and serves as a remote."""

    def __init__(self, server, name):
        self.server = server
        self.path = f"/repos/{OWNER}/{name}"
        self.url = f"{server.url}/{OWNER}/{name}.git"
        self.push_url = self.url.replace("//", f"//{OWNER}:{server.tokens[OWNER]}@")

    def api(self, method, path="", user=OWNER, **fields):
        return self.server.api(method, self.path + path, user, **fields)

    def protect(self, approvals=0, checks=(), up_to_date=False, trunk="main"):
        """Nobody can push to the trunk after this."""
        self.api(
            "POST",
            "/branch_protections",
            rule_name=trunk,
            required_approvals=approvals,
            enable_status_check=bool(checks),
            status_check_contexts=list(checks),
            block_on_outdated_branch=up_to_date,
            block_on_rejected_reviews=True,
        )

    def forbid_merge_commits(self):
        self.api("PATCH", has_pull_requests=True, allow_merge_commits=False, default_merge_style="squash")

    def rename(self):
        """`url` and `push_url` keep the old name, which redirects."""
        self.path = f"/repos/{self.api('PATCH', name=self.path.rpartition('/')[2] + '-new')['full_name']}"

    def post_status(self, commit, state, context="ci", description="", url=""):
        """`state` is `pending`, `success`, `failure` or `error`."""
        fields = {"state": state, "context": context, "description": description, "target_url": url}
        self.api("POST", f"/statuses/{commit}", **fields)

    def pulls(self):
        """Oldest first, with the API's `number`, `state`, `merged`, `title`, `head.sha`, `head.label`."""
        pages = (self.api("GET", f"/pulls?state=all&sort=oldest&page={page}") for page in itertools.count(1))
        return [pull for page in itertools.takewhile(bool, pages) for pull in page]

    def approve(self, number):
        """As the colleague, like the three below."""
        self._review(number, "APPROVED", "Good.")

    def comment(self, number, body):
        self._review(number, "COMMENT", body)

    def request_changes(self, number, body, inline=()):
        """`inline` holds (path, line, text)."""
        comments = [{"path": path, "new_position": line, "body": text} for path, line, text in inline]
        self._review(number, "REQUEST_CHANGES", body, comments)

    def merge(self, number, style="merge"):
        """`style` is `merge`, `squash` or `rebase`."""

        def merged():
            response = self.server.request("POST", f"{self.path}/pulls/{number}/merge", COLLEAGUE, Do=style)
            assert response.is_success or "try again later" in response.text, response.text
            return response.is_success

        eventually(merged)

    def close(self, number):
        self.api("PATCH", f"/pulls/{number}", state="closed")

    def _review(self, number, event, body, comments=()):
        head = self.api("GET", f"/pulls/{number}")["head"]["sha"]
        fields = {"event": event, "body": body, "commit_id": head, "comments": list(comments)}
        self.api("POST", f"/pulls/{number}/reviews", COLLEAGUE, **fields)
