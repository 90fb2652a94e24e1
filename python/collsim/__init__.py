"""Runs collsim, a deterministic simulator of MPI collectives, from Python.

Each function runs the command of its name, and each keyword is one of that command's options:

    collsim.run("allgatherv", ranks=64, ranks_per_node=16, size="4KiB")

is `collsim run allgatherv --ranks 64 --ranks-per-node 16 --size 4KiB`. `collsim run --help` lists the options.
A hang or an abort is a result with that verdict. Bad input raises `InputError` with the command's own text.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ._command import Error, InputError, Output, execute, in_notebook
from ._options import Option, Word, command_line
from ._results import Comparison, Explanation, Figure, Result, Run, Sweep

__all__ = [
    "Comparison",
    "Error",
    "Explanation",
    "Figure",
    "InputError",
    "Option",
    "Result",
    "Run",
    "Sweep",
    "command",
    "compare",
    "explain",
    "plot",
    "run",
    "sweep",
]


def _call(command: str, inputs: Sequence[Word], options: Mapping[str, Option], args: Sequence[Word] = ()) -> Output:
    return execute(command_line(command, inputs, options, args))


def run(workload: Word, *, args: Sequence[Word] = (), page: bool | None = None, **options: Option) -> Run:
    """Runs one simulation of a collective, a scenario or a program. `args` go to a compiled or Python program.

    `page` says whether the result gets the page of `--report`. By default it does in a notebook.
    """
    with TemporaryDirectory() as scratch:
        if options.get("report") is None and (in_notebook() if page is None else page):
            options["report"] = Path(scratch, "page.html")
        output = _call("run", [workload], options, args)
        report = options.get("report")
        return Run(output, None if report is None else Path(str(report)).read_text(encoding="utf-8"))


def compare(collective: Word, *, args: Sequence[Word] = (), **options: Option) -> Comparison:
    """Runs every algorithm of a collective, or those in `algorithm`, and ranks them."""
    return Comparison(_call("compare", [collective], options, args))


def sweep(workload: Word, *, args: Sequence[Word] = (), **options: Option) -> Sweep:
    """Runs a grid of simulations into the folder `out`, and keeps the runs that are done there already."""
    return Sweep(_call("sweep", [workload], options, args))


def explain(*workloads: Word, args: Sequence[Word] = (), **options: Option) -> Explanation:
    """Says where the time goes, for two algorithms or two scenarios side by side."""
    with TemporaryDirectory() as scratch:
        files = {kind: Path(scratch, f"{kind}.svg") for kind in ("causes", "steps")}
        if options.get("figure") is None:
            options["figure"] = files
        output = _call("explain", workloads, options, args)
        return Explanation(output, [file.read_bytes() for file in files.values() if file.exists()])


def command(name: str, *inputs: Word, args: Sequence[Word] = (), **options: Option) -> Result:
    """Runs any other command, such as `tune`, `verify`, `deploy` or `grade`."""
    return Result(_call(name, inputs, options, args))


def plot(results: Sweep | Word, **options: Option) -> Figure:
    """Draws a figure of a sweep, its folder or its results.csv. With `out` it is also written to that file."""
    source = results.folder if isinstance(results, Sweep) else results
    with TemporaryDirectory() as scratch:
        # A notebook shows SVG, whatever the format of the file.
        preview = Path(scratch, "figure.svg")
        output = execute(command_line("plot", [source], {**options, "out": preview}), warns=options.get("out") is None)
        if options.get("out") is not None:
            output = _call("plot", [source], options)
        return Figure(output, [preview.read_bytes()])
