"""TOML that keeps any text as text. The standard library only reads TOML, and its writers drop comments."""

import json
from typing import Any


def literal(value: Any) -> str:
    r"""
    >>> print(literal(['say "hi"', "a\nb\x7f", 1.5]))
    ["say \"hi\"", "a\nb\u007F", 1.5]
    """
    return _escaped(json.dumps(value, ensure_ascii=False))


def setting(key: str, value: Any) -> str:
    return f"{key} = {literal(value)}"


def header(section: str, name: str) -> str:
    return f"[{section}.{literal(name)}]"


def remark(text: str) -> str:
    """A comment of ours. The colon tells it from the user's, which are carried into the next proposal."""
    return f"#: {_escaped(text)}".rstrip()


def _escaped(text: str) -> str:
    return "".join(
        char if char.isprintable() else f"\\u{ord(char):04X}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08X}"
        for char in text
    )
