"""Writing TOML values, which the standard library only reads."""

import json


def toml(value: object) -> str:
    """A string, number, boolean, list or table, on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    # TOML reads JSON's spelling, but for surrogate pairs and a bare DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
