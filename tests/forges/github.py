"""A stand-in for GitHub's REST API, version 2022-11-28, over real git, for the real `gh` to talk to.

It has the interface of `gitea.py`, but `push_url` is a folder. gh speaks plain HTTP to the host
`github.localhost`, and has this server as its proxy for every host, so it can reach nothing else. The login
is an administrator's: as on GitHub, its merge goes through the trunk's protection.
"""

import contextlib
import itertools
import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.forges.gitea import COLLEAGUE, OWNER, PROGRAMS
from tests.forges.loopback import Loopback

HOST = "github.localhost"
TOKEN = "made-up-token-for-the-stand-in"
NOT_FOUND = (404, {"message": "Not Found"})


@contextlib.contextmanager
def running_github(folder, page_size=100):
    assert (PROGRAMS / "gh").exists(), "Install gh: make test-harnesses"
    with GitHubServer(Path(folder), page_size) as github:
        yield github
    assert not github.strays, "gh asked for another host"


class GitHubServer(Loopback):
    def __init__(self, folder, page_size):
        super().__init__(self._answer)
        self.folder = folder
        self.page_size = page_size
        self.repositories = []
        self.strays = []
        self.scripted = {}
        """(status, body, headers) to give once, by the end of a request's path."""
        self.environment = {
            "PATH": f"{PROGRAMS}{os.pathsep}{os.defpath}",
            "HOME": str(folder),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-keyring",
            "GH_TOKEN": TOKEN,
            "GH_TELEMETRY": "false",
            "DO_NOT_TRACK": "1",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_NO_EXTENSION_UPDATE_NOTIFIER": "1",
            "HTTP_PROXY": self.url,
            "HTTPS_PROXY": self.url,
        }

    def create_repository(self):
        self.repositories.append(Repository(self.folder, len(self.repositories)))
        return self.repositories[-1]

    def _answer(self, request):
        url = urlsplit(request.target)
        if url.netloc != f"api.{HOST}":
            self.strays.append(request)
            return 502, {}
        if ending := next(filter(url.path.endswith, self.scripted), None):
            return self.scripted.pop(ending)
        if request.headers.get("Authorization") != f"token {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if request.headers.get_all("X-GitHub-Api-Version") != ["2022-11-28"]:
            return 400, {"message": "Unsupported version"}
        fields = json.loads(request.body) if request.body else dict(parse_qsl(url.query))
        if url.path == "/graphql":
            repository = self.repositories[int(fields["variables"]["name"].removeprefix("shop"))]
            return 200, {"data": {"repository": {"pullRequest": {"isMergeQueueEnabled": repository.queue}}}}
        found = re.fullmatch(rf"/(repos/{OWNER}/shop|repositories/)(\d+)(.*)", url.path)
        if not found:
            return NOT_FOUND
        repository = self.repositories[int(found[2])]
        if repository.renamed and found[1] != "repositories/":
            moved = url._replace(path=f"/repositories/{found[2]}{found[3]}").geturl()
            return 301 if request.method == "GET" else 307, {"message": "Moved"}, {"Location": moved}
        status, body = repository.answer(f"{request.method} {unquote(found[3])}", fields)
        return self._page(body, fields, url) if request.method == "GET" and status == 200 else (status, body)

    def _page(self, body, fields, url):
        listed = (
            body if isinstance(body, list) else next((v for v in body.values() if isinstance(v, list)), [])
        )
        page, size = int(fields.get("page", 1)), min(int(fields.get("per_page", 30)), self.page_size)
        more = len(listed) > page * size
        listed[:] = listed[(page - 1) * size : page * size]
        link = f'<{url._replace(query=f"page={page + 1}").geturl()}>; rel="next"'
        return 200, body, {"Link": link} if more else {}


class Repository:
    def __init__(self, folder, number):
        self.id = number
        self.url = f"git@{HOST}:{OWNER}/shop{number}.git"
        self.push_url = str(folder / f"shop{number}.git")
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.push_url], check=True)
        self.runs, self.suites, self.rules = [], [], []
        self.linear = self.queue = self.renamed = False
        self._pulls, self._reviews, self._comments, self._statuses = [], [], [], {}
        self._approvals, self._checks, self._up_to_date = 0, (), False
        self._merge_commits = True
        self._worked_out = set()
        self._ids = itertools.count(1)

    def protect(self, approvals=0, checks=(), up_to_date=False):
        self._approvals, self._checks, self._up_to_date = approvals, checks, up_to_date

    def forbid_merge_commits(self):
        self._merge_commits = False

    def rename(self):
        self.renamed = True

    def post_status(self, commit, state, context="ci", description=None, url=None):
        status = {"state": state, "context": context, "description": description, "target_url": url}
        self._statuses.setdefault(commit, {})[context] = status

    def post_run(self, name, conclusion, summary=None):
        output = {"title": None, "summary": summary}
        self.runs.append(self._check(conclusion, name=name, html_url=f"http://{HOST}/runs/1", output=output))

    def post_suite(self, conclusion, app="github-actions", runs=0):
        self.suites.append(self._check(conclusion, app, latest_check_runs_count=runs))

    def pulls(self):
        for pull in self._pulls:
            if pull["state"] == "open":
                pull["head"]["sha"] = self._tip(pull["head"]["ref"])
        return self._pulls

    def approve(self, number):
        self._review(number, "APPROVED", "Good.")

    def comment(self, number, body):
        self._review(number, "COMMENTED", body)

    def request_changes(self, number, body, inline=()):
        review = self._review(number, "CHANGES_REQUESTED", body)
        self._comments += [
            {"pull_request_review_id": review, "path": path, "line": line, "position": 99, "body": text}
            for path, line, text in inline
        ]

    def merge(self, number, style="merge", message="Merge"):
        """A rebase is made as a squash, which is the same for one commit."""
        pull = self.pulls()[number - 1]
        trunk, head = pull["base"]["ref"], pull["head"]["sha"]
        parents = ["-p", trunk, *(["-p", head] if style == "merge" else [])]
        commit = self._git("commit-tree", self._git("merge-tree", trunk, head), *parents, "-m", message)
        self._git("update-ref", f"refs/heads/{trunk}", commit)
        pull.update(state="closed", merged=True, merged_at="2026-01-01T00:00:00Z", merge_commit_sha=commit)

    def close(self, number):
        self.pulls()[number - 1]["state"] = "closed"

    def answer(self, asked, fields):
        match re.split(r" /?|/", asked):
            case ["GET", ""]:
                return 200, {
                    "id": self.id,
                    "owner": {"login": OWNER},
                    "allow_merge_commit": self._merge_commits,
                }
            case ["GET", "pulls"]:
                return 200, self._matching(fields["head"].removeprefix(f"{OWNER}:"), fields["base"])[::-1]
            case ["POST", "pulls"]:
                return self._open(**fields)
            case ["GET", "pulls", number] if int(number) <= len(self._pulls):
                pull = self.pulls()[int(number) - 1]
                return 200, {**pull, "mergeable_state": self._mergeable_state(pull)}
            case ["PATCH", "pulls", number] if fields == {"state": "closed"}:
                self.close(int(number))
                return 200, self.pulls()[int(number) - 1]
            case ["GET", "pulls", number, "reviews"]:
                return 200, [review for review in self._reviews if review["number"] == int(number)]
            case ["GET", "pulls", _, "comments"]:
                return 200, list(self._comments)
            case ["PUT", "pulls", number, "merge"]:
                if fields["sha"] != self.pulls()[int(number) - 1]["head"]["sha"]:
                    return 409, {"message": "Head branch was modified. Review and try the merge again."}
                self.merge(
                    int(number), fields["merge_method"], "{commit_title}\n\n{commit_message}".format(**fields)
                )
                return 200, {"merged": True, "message": "Pull Request successfully merged"}
            case ["GET", "commits", commit, _] if self._git("cat-file", "-t", commit) is None:
                return 422, {"message": f"No commit found for SHA: {commit}"}
            case ["GET", "commits", commit, "status"]:
                return 200, {"statuses": list(self._statuses.get(commit, {}).values())}
            case ["GET", "commits", _, "check-runs"]:
                return 200, {"total_count": len(self.runs), "check_runs": list(self.runs)}
            case ["GET", "commits", _, "check-suites"]:
                return 200, {"total_count": len(self.suites), "check_suites": list(self.suites)}
            case ["GET", "rules", "branches", _]:
                return 200, list(self.rules)
            case ["GET", "branches", _, "protection"] if self.linear:
                return 200, {"required_linear_history": {"enabled": True}}
        return NOT_FOUND

    def _check(self, conclusion, app="github-actions", **more):
        status = "completed" if conclusion else "queued"
        return {
            "id": next(self._ids),
            "status": status,
            "conclusion": conclusion,
            "app": {"slug": app},
            **more,
        }

    def _matching(self, head, base):
        return [pull for pull in self.pulls() if (pull["head"]["ref"], pull["base"]["ref"]) == (head, base)]

    def _open(self, head, base, title, body):
        if not self._tip(head):
            return 422, {"message": "Validation Failed", "errors": [{"field": "head", "code": "invalid"}]}
        if any(pull["state"] == "open" for pull in self._matching(head, base)):
            error = {"code": "custom", "message": f"A pull request already exists for {OWNER}:{head}."}
            return 422, {"message": "Validation Failed", "errors": [error]}
        number = len(self._pulls) + 1
        sides = {
            side: {"ref": ref, "label": f"{OWNER}:{ref}", "sha": self._tip(ref), "repo": {"id": self.id}}
            for side, ref in (("head", head), ("base", base))
        }
        self._pulls.append(
            {"number": number, "html_url": f"http://{HOST}/pull/{number}", "title": title, "body": body}
            # Until the merge, `merge_commit_sha` is that of a trial.
            | {"state": "open", "merged": False, "merged_at": None, "merge_commit_sha": "f" * 40, **sides}
        )
        return 201, self._pulls[-1]

    def _mergeable_state(self, pull):
        trunk, head = self._tip(pull["base"]["ref"]), pull["head"]["sha"]
        if (trunk, head) not in self._worked_out:
            self._worked_out.add((trunk, head))
            return "unknown"
        if self._git("merge-tree", trunk, head) is None:
            return "dirty"
        if self._up_to_date and self._git("merge-base", trunk, head) != trunk:
            return "behind"
        approvals = sum(
            (each["number"], each["state"]) == (pull["number"], "APPROVED") for each in self._reviews
        )
        passed = {name for name, each in self._statuses.get(head, {}).items() if each["state"] == "success"}
        return "clean" if approvals >= self._approvals and passed >= set(self._checks) else "blocked"

    def _review(self, number, state, body):
        review = {"id": next(self._ids), "number": number, "user": {"login": COLLEAGUE}, "body": body}
        self._reviews.append({**review, "state": state, "commit_id": self.pulls()[number - 1]["head"]["sha"]})
        return review["id"]

    def _tip(self, branch):
        return self._git("rev-parse", "--verify", f"refs/heads/{branch}")

    def _git(self, *args):
        identity = ("-c", "user.name=GitHub", "-c", "user.email=github@example.com")
        done = subprocess.run(["git", "-C", self.push_url, *identity, *args], capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()
