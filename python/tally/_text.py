"""Pieces of a call's description."""

import json


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def lacking(reason: str) -> str:
    """A value that is refused only if it is used."""
    return f"core.lacking({quote(reason)})"
