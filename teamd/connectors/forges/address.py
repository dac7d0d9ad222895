"""Where a repository is on its forge, from the git remote's URL."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from teamproto.errors import Refusal

_SCP_LIKE = re.compile(r"(?:[^/@]+@)?(\[[^/\]]+\]|[^/:@]+):(?!//)(.*)")
_HOST = re.compile(r"\w[\w.-]*|[0-9a-f:]+")
_WEB = ("http", "https")
_SSH = ("ssh", "git+ssh", "ssh+git", "git")


class Address(NamedTuple):
    """Holds no login, whatever the URL did, so it is safe to show."""

    site: str
    """The forge's front page, with no slash at the end."""
    host: str
    owner: str
    name: str

    def __str__(self) -> str:
        return f"{self.site}/{self.owner}/{self.name}"


class _Url(NamedTuple):
    origin: str
    host: str
    folders: list[str]


def address_of(remote_url: str, site_url: str | None = None) -> Address:
    remote = _split(remote_url)
    if not remote or len(remote.folders) < 2:
        raise Refusal(
            "bad-forge-address",
            "The remote's URL does not name a host, an owner and a repository.",
            "Mend it with `git remote set-url`, or set `forge: git` in .teamd/team.yaml.",
        )
    *prefix, owner, name = remote.folders
    site = _split(site_url) if site_url else remote._replace(folders=prefix)
    if not site or (site_url and not site_url.lower().startswith(("http://", "https://"))):
        raise Refusal(
            "bad-forge-address",
            "The forge's `url` is not an http or https address.",
            "In .teamd/team.yaml, write it as in `forge: {kind: gitea, url: https://git.example.com}`.",
        )
    return Address("/".join([site.origin, *site.folders]), site.host, owner, name.removesuffix(".git"))


def _split(url: str) -> _Url | None:
    if scp := _SCP_LIKE.fullmatch(url):
        url = f"ssh://{scp[1]}/{scp[2]}"
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return None
    if parts.scheme not in _WEB + _SSH or not _HOST.fullmatch(host):
        return None
    authority = f"[{host}]" if ":" in host else host
    if parts.scheme in _SSH:
        # The port is ssh's, and says nothing of the web server's.
        origin = f"https://{authority}"
    else:
        origin = f"{parts.scheme}://{authority}" + (f":{port}" if port else "")
    folders = [quote(unquote(each), safe="") for each in parts.path.split("/") if each not in ("", ".git")]
    return _Url(origin, host, folders)
