"""Starts the `collsim` command, shows its progress, and collects what it prints."""

import contextlib
import json
import os
import pty
import re
import select
import shutil
import subprocess
import sys
import time
import tty
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

BAD_INPUT = 2
# The exit statuses that come with a result: completed, and each verdict of a run that fails.
RESULTS = (0, 3, 4, 5, 6, 7)
# How a line begins that shows a result before the work has ended.
EARLY_RESULT = "so far: "
# Linux's limit on one argument.
LONGEST_WORD = 128 * 1024
# Shorter work shows no progress.
PATIENCE_SECONDS = 1.0
TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Error(Exception):
    """The command has failed, for example on a full disk. The text is the command's own."""


class InputError(Error, ValueError):
    """The command has refused its input. The text names the cause, and most often a fix."""


@dataclass(frozen=True)
class Output:
    """All that one command gave."""

    arguments: list[str]
    status: int
    data: dict[str, Any]
    summary: str
    notes: str


@cache
def executable() -> str:
    """The command that COLLSIM names, or else the one that was installed with this package, or that on the PATH."""
    if named := os.environ.get("COLLSIM"):
        return os.path.abspath(shutil.which(named) or named)
    with contextlib.suppress(metadata.PackageNotFoundError):
        for file in metadata.files("collsim") or []:
            if file.name == "collsim" and Path(file.locate()).is_file():
                return str(Path(file.locate()).resolve())
    if found := shutil.which("collsim"):
        return found
    raise Error("the collsim command is missing\n  fix: install the wheel again, or give its path in COLLSIM")


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _visible(line: bytes) -> str:
    """What a terminal would show of a line that a progress bar may have written over."""
    return TERMINAL_CODE.sub("", line.decode(errors="replace").rpartition("\r")[2]).rstrip()


def _chunks(process: subprocess.Popen[bytes], terminal: int) -> Iterator[bytes]:
    """What the command writes to its terminal, until it has ended."""
    while True:
        has_ended = process.poll() is not None
        if select.select([terminal], [], [], 0 if has_ended else 0.01)[0]:
            yield os.read(terminal, 65536)
        elif has_ended:
            return


def _follow(process: subprocess.Popen[bytes], terminal: int) -> str:
    """Passes the command's progress bar and early results on, and gives its other lines."""
    is_watched = in_notebook() or sys.stderr.isatty()
    start, unfinished, shown = time.monotonic(), b"", ""
    lines: list[str] = []
    try:
        for chunk in _chunks(process, terminal):
            *finished, unfinished = (unfinished + chunk).split(b"\n")
            for line in map(_visible, finished):
                if not line.startswith(EARLY_RESULT):
                    lines.append(line)
                elif is_watched:
                    print(f"\r{line.ljust(len(shown))}", file=sys.stderr, flush=True)
            unfinished = unfinished.rpartition(b"\r")[2]
            if (bar := _visible(unfinished)) and is_watched and time.monotonic() - start > PATIENCE_SECONDS:
                shown = bar.ljust(len(shown))
                print(f"\r{shown}", end="", file=sys.stderr, flush=True)
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
    return "\n".join(lines).strip()


def _run(arguments: list[str], printed: Path, summary: Path) -> tuple[int, str]:
    # The command draws its progress only on a terminal.
    terminal, command_side = pty.openpty()
    environment = {**os.environ, "COLLSIM_SUMMARY": str(summary), "TERM": "xterm"}
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, terminal)
        stack.callback(os.close, command_side)
        tty.setraw(command_side)
        process = subprocess.Popen(
            [executable(), "--json", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=stack.enter_context(printed.open("wb")),
            stderr=command_side,
            env=environment,
        )
        # An interrupt ends the command too. A sweep has saved each run that it finished.
        stack.callback(process.wait)
        stack.callback(process.kill)
        notes = _follow(process, terminal)
    return process.returncode, notes


def execute(arguments: list[str], *, warns: bool = True) -> Output:
    """Runs the command to its end. Its warnings become Python's, and its errors exceptions."""
    if too_long := [word for word in arguments if len(word) >= LONGEST_WORD]:
        raise InputError(f"{too_long[0][:20]}... is too long for a command line\n  fix: give a file of the values")
    with TemporaryDirectory() as scratch:
        printed, summary = Path(scratch, "result.json"), Path(scratch, "summary.txt")
        status, notes = _run(arguments, printed, summary)
        if status not in RESULTS:
            text = notes.removeprefix("error: ") or f"collsim ended with status {status}"
            raise InputError(text) if status == BAD_INPUT else Error(text)
        text = summary.read_text(encoding="utf-8") if summary.exists() else ""
        output = Output(arguments, status, json.loads(printed.read_bytes()), text.rstrip(), notes)
    for warning in re.findall(r"^warning: (.*(?:\n .*)*)", notes, flags=re.MULTILINE) if warns else []:
        warnings.warn(warning, stacklevel=4)
    return output
