"""Turns keywords into a command line. What each option takes is read from the command's own help."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from ._command import executable

Word = str | int | float | os.PathLike[str]
Option = Word | bool | Iterable[Word] | Mapping[str, Any] | None


class Form(NamedTuple):
    takes_value: bool
    is_repeatable: bool


@cache
def _forms(*command: str) -> dict[str, Form]:
    # Jupyter forces colour on the commands that it starts.
    plain = {**os.environ, "NO_COLOR": "1"}
    done = subprocess.run([executable(), *command, "--help"], capture_output=True, encoding="utf-8", env=plain)
    options = done.stdout.partition("\nExample")[0]
    # Each option starts a line, and its description runs up to the next.
    parts = re.split(r"^ {2,6}(?:-\w, )?--([\w-]+)", options, flags=re.MULTILINE)
    return {
        name: Form(rest.startswith((" <", "[=", " [<")), "repeatable" in rest)
        for name, rest in zip(parts[1::2], parts[2::2], strict=True)
    }


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _plain(value: Any) -> Any:
    """Python's own form of a value from numpy or pandas. A table gives its rows, and not its headings."""
    for method in ("to_numpy", "tolist"):
        value = getattr(value, method)() if hasattr(value, method) else value
    return value


def _text(value: Any) -> str:
    value = _plain(value)
    if _is_list(value):
        return ",".join(map(_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    # As in max_messages=1e9.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _values(values: Any) -> str:
    """A list for `--vary`, in which a value keeps its own commas."""
    texts = map(_text, _plain(values)) if _is_list(values) else []
    return ",".join(f'"{text}"' if re.fullmatch(r'[^(\[{"]*,[^"]*', text) else text for text in texts) or _text(values)


def _words(name: str, value: Any, form: Form) -> list[str]:
    if isinstance(value, bool) and not form.takes_value:
        return [f"--{name}"] if value else []
    if isinstance(value, Mapping):
        return [f"--{name}={key}={(_values if name == 'vary' else _text)(item)}" for key, item in value.items()]
    values = list(value) if _is_list(value) and form.is_repeatable else [value]
    # An empty list replaces that of a scenario too.
    return [f"--{name}={_text(item)}" for item in values or (["none"] if name in ("fault", "noise") else [])]


def command_line(
    command: str, inputs: Sequence[Word], options: Mapping[str, Option], args: Sequence[Word] = ()
) -> list[str]:
    """The arguments of `collsim`. An unknown keyword is passed on, so that the command itself refuses it."""
    words = [command, *map(_text, inputs)]
    # These two have their options on their subcommands.
    whole_command = words[: 2 if command in ("lesson", "topology") else 1]
    for keyword, value in options.items():
        # A trailing underscore lets a word of Python's be a keyword, as in from_.
        name = keyword.rstrip("_").replace("_", "-")
        if value is not None:
            words += _words(name, _plain(value), _forms(*whole_command).get(name, Form(True, False)))
    if isinstance(args, str):
        raise TypeError(f"args takes a list with an item for each argument, such as {args.split()}")
    arguments = [_text(word) for word in _plain(args) or ()]
    return [*words, "--", *arguments] if arguments else words
