"""Changing one seat in the team file, and keeping the rest of it, comments included."""

import io
from collections.abc import Mapping

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from teamd.config.team import parse_team
from teamd.config.yaml_source import nearest, normal
from teamproto.errors import Refusal


def with_seat(source: bytes, name: str, action: str, fields: Mapping[str, str]) -> bytes:
    """`action` is `add`, `swap` (set these fields) or `remove`."""
    known = parse_team(source).seats
    if action == "add" and name in known:
        raise Refusal("seat-exists", f"The team already has a seat {name!r}.", "Choose another name.")
    if action != "add" and name not in known:
        raise Refusal("unknown-seat", f"The team file has no seat {name!r}.", nearest(name, known))
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(source.replace(b"\r\n", b"\n"))
    seats = document[_spelling(document, "seats")]
    key = next((key for key in seats if str(key) == name), name)
    if action == "remove":
        del seats[key]
    elif action == "add":
        seats[key] = CommentedMap(fields)
        seats[key].fa.set_flow_style()
    else:
        seats[key] = seats[key].copy()  # Another seat may be an alias of this one.
        for field, value in fields.items():
            seats[key][_spelling(seats[key], field)] = value
    written = io.BytesIO()
    yaml.dump(document, written)
    return written.getvalue().replace(b"\n", b"\r\n") if b"\r\n" in source else written.getvalue()


def _spelling(mapping: Mapping[str, object], key: str) -> str:
    return next((each for each in mapping if normal(each) == key), key)
