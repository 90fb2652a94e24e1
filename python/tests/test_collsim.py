"""Tests the installed package against the command that came with it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import collsim
from collsim._command import executable

ENDLESS = {"ranks": 8192, "size": 8, "algorithm": "hypercube", "iterations": 20, "threads": 1}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return subprocess.run([executable(), *shlex.split(line)], capture_output=True, text=True)


def test_keywords_give_what_the_options_give():
    faults = ['SlowCores(ranks: "0,2", factor: 4.0)', 'SlowCores(ranks: "1", factor: 2.0)']
    result = collsim.run(
        "reduce", ranks=6, ranks_per_node=2, size="1KiB", in_place=True, commutative=False, strict=False,
        fault=faults, detail=["ranks", "traffic"], max_messages=1e6, seed=None,
    )
    line = (
        "run reduce --ranks 6 --ranks-per-node 2 --size 1KiB --in-place --commutative false "
        f"--fault '{faults[0]}' --fault '{faults[1]}' --detail ranks,traffic --max-messages 1000000"
    )
    assert result == json.loads(command(f"{line} --json").stdout)
    assert str(result) == command(line).stdout.rstrip() == command(result.command.partition(" ")[2]).stdout.rstrip()
    assert result.table["time_ns.max"][0] == result["time_ns"]["max"]


def test_values_from_numpy_and_pandas_are_those_of_python():
    counts = np.full((2, 2), 1000)
    assert collsim.run("alltoallv", ranks=2, counts=pd.DataFrame(counts))["bytes"] == 2000
    Path("p.lua").write_text("if params.slow then mpi.compute(1) end")
    assert collsim.run("p.lua", ranks=np.int64(1), param={"slow": np.False_})["time_ns"]["max"] == 0
    with pytest.raises(collsim.InputError, match="give a file"):
        collsim.run("alltoallv", ranks=200, counts=np.full((200, 200), 1000))


def test_a_list_keeps_its_items_whole_and_may_be_empty():
    Path("s.ron").write_text('(workload: "barrier", ranks: 4, faults: [SlowCores(ranks: "0", factor: 4.0)])')
    assert len(collsim.sweep("s.ron", vary={"faults.ranks": ["0,1", [2, 3]]}, out="out").table) == 2
    assert collsim.run("s.ron", fault=[])["time_ns"] == collsim.run("barrier", ranks=4)["time_ns"]


def test_a_subcommand_takes_flags_and_repeated_options():
    faults = ['SlowCores(ranks: "0", factor: 4.0)', 'SlowCores(ranks: "1", factor: 2.0)']
    result = collsim.command("lesson", "run", "eager-limit", variant="at-the-limit", strict=True, fault=faults)
    assert (result.status, len(result["faults"])) == (7, 2)


def test_flags_work_where_colour_is_forced_as_in_jupyter():
    program = "import collsim; print(collsim.run('barrier', ranks=2, strict=True))"
    forced = {**os.environ, "CLICOLOR_FORCE": "1", "FORCE_COLOR": "1"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=forced, text=True)
    assert printed == command("run barrier --ranks 2").stdout


def test_a_hang_is_a_result_with_a_page_in_which_text_stays_text():
    Path("stuck.lua").write_text('print("</iframe><b>" .. params.word) mpi.recv(1 - rank, 8)')
    result = collsim.run("stuck.lua", ranks=2, param={"word": "hello"}, page=True)
    assert (result.verdict, result.status, result["printed"][0]["text"]) == ("hang", 3, "</iframe><b>hello")
    shown = result._repr_html_()
    assert "MPI_Recv" in result.page and shown.count("</iframe>") == 1 and "<b>" not in shown


def test_bad_input_raises_the_commands_own_text():
    with pytest.raises(collsim.InputError) as refusal:
        collsim.run("barrier", ranks=4, fabric="edx")
    assert f"error: {refusal.value}\n" == command("run barrier --ranks 4 --fabric edx").stderr
    with pytest.raises(collsim.InputError, match="--ranks"):
        collsim.run("barrier", rank=4)


def test_a_c_program_gets_its_arguments():
    command("examples")
    result = collsim.run(Path("examples/ring.c"), ranks=4, args=[16])
    assert "the sum over 4 ranks is 10" in result.summary
    table = collsim.compare("examples/ring.c", ranks=4, algorithm="ring", args=[16]).table
    assert set(zip(table.collective, table.size_bytes)) == {("allreduce", 128)}


def test_a_comparison_has_a_row_for_each_algorithm_point_and_library():
    table = collsim.compare("barrier", ranks=[2, 4], algorithm=["dissemination", "openmpi:two_proc"]).table
    assert list(table.query("verdict == 'cannot_run'").ranks) == [4]
    assert list(table.query("algorithm == 'dissemination'").messages) == [2, 8]
    libraries = ["openmpi-4.1", "mpich-4.3"]
    assert list(collsim.compare("barrier", ranks=4, library=libraries).table.library.unique()) == libraries


def test_a_sweep_gives_tables_and_figures():
    study = collsim.sweep("allgather", ranks=range(2, 5), size=8, vary={"fabric": ["edr", "tcp"]}, out="study")
    assert (len(study.table), len(study.points)) == (6, 6)
    one = study.table.query("ranks == 3 and fabric == 'tcp'").time_max_ns.item()
    assert one == pytest.approx(collsim.run("allgather", ranks=3, size=8, fabric="tcp")["time_ns"]["max"])
    figure = collsim.plot(study, name={"tcp": "Ethernet"}, slope=[-1, "log"], note="", out="paper.pdf")
    assert b"Ethernet" in figure.figures[0] and Path("paper.pdf").read_bytes().startswith(b"%PDF")
    with pytest.warns(UserWarning, match="did you mean `tcp`"):
        collsim.plot("study", name={"tpc": "Ethernet"})


def test_an_explanation_has_a_row_for_each_run_and_its_figures():
    result = collsim.explain("allgatherv", ranks=8, size=8, algorithm=["native", "hypercube"])
    assert (len(result.table), len(result.figures)) == (2, 2)
    assert all(sentence.split()[0] in result.summary for sentence in result["sentences"])


def test_long_work_shows_progress_and_stops_on_an_interrupt(monkeypatch, request):
    # A shell starts its background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    shown = threading.Event()

    class Terminal:
        def isatty(self):
            return True

        def flush(self):
            pass

        def write(self, text):
            if "message" in text and not shown.is_set():
                shown.set()
                signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(sys, "stderr", Terminal())
    with pytest.raises(KeyboardInterrupt):
        collsim.run("allgatherv", **ENDLESS)
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_any_other_command_runs_too():
    tuning = collsim.command("tune", "allgatherv", ranks=8, size="1KiB", out="rules.conf")
    assert tuning["file"] == str(Path("rules.conf").resolve())
    assert "rules.conf" in tuning.summary
