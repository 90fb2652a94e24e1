#!/usr/bin/env python3
"""Prints the CPU time and peak memory of each reader at a usual size of input and at ten times that.

usage: input.py COLLSIM [WORD]    WORD picks the rows that hold it. Needs GNU time.
"""
import math
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator

LEAF = 20  # hosts on a leaf, and leaves under a spine

End = tuple[str, int, int]
Cable = tuple[End, End]
Lines = Callable[[int], Iterable[str]]


def tree(hosts: int) -> Iterator[Cable]:
    """The cables of a three-level tree, each as two ends of a kind, a number and a port."""
    leaves = hosts // LEAF
    spines = -(-leaves // LEAF)
    yield from ((("H", host, 1), ("S", host // LEAF, host % LEAF + 1)) for host in range(hosts))
    for leaf in range(leaves):
        yield ("S", leaf, LEAF + 1), ("S", leaves + leaf // LEAF, leaf % LEAF + 1)
    for spine in range(spines):
        yield ("S", leaves + spine, LEAF + 1), ("S", leaves + spines, spine + 1)


def guid(end: End | tuple[str, int]) -> str:
    return f"{(end[0] == 'S') << 32 | end[1] + 1:016x}"


def name(end: End | tuple[str, int]) -> str:
    return f"{'n' if end[0] == 'H' else 's'}{end[1]}"


def ports(hosts: int) -> dict[tuple[str, int], list[Cable]]:
    nodes: dict[tuple[str, int], list[Cable]] = {}
    for a, b in tree(hosts):
        nodes.setdefault(a[:2], []).append((a, b))
        nodes.setdefault(b[:2], []).append((b, a))
    return nodes


def ibnetdiscover(hosts: int) -> Iterator[str]:
    for node, cables in ports(hosts).items():
        yield f'{"Ca" if node[0] == "H" else "Switch"} 36 "{node[0]}-{guid(node)}" # "{name(node)}"'
        for own, peer in cables:
            yield f'[{own[2]}] "{peer[0]}-{guid(peer)}"[{peer[2]}] # lid {own[1] + 1} "{name(peer)}" 4xEDR'


def tables(entries: int) -> Iterator[str]:
    hosts = hosts_for(entries)
    leaves = hosts // LEAF
    for node, cables in ports(hosts).items():
        if node[0] == "S":
            yield f"Unicast lids [0-{hosts}] of switch Lid 0 guid 0x{guid(node)} ('{name(node)}'):"
            is_core = all(peer[0] == "S" and peer[1] >= leaves for _, peer in cables)
            below, first = (1, node[1]) if node[1] < leaves else (LEAF, node[1] - leaves)
            for host in range(hosts):
                down = host // below % LEAF + 1 if host // below // LEAF == first else LEAF + 1
                yield f"0x{host + 1:04x} {host // LEAF**2 + 1 if is_core else down:03} # n{host}"


def hosts_for(entries: int) -> int:
    return round(math.sqrt(entries * LEAF) / LEAF) * LEAF


def opa_links(hosts: int) -> Iterator[str]:
    for cable in tree(hosts):
        for start, end in zip(("100g", "<->"), cable):
            yield f"{start} 0x{guid(end)} {end[2]} {'FI' if end[0] == 'H' else 'SW'} {name(end)}"


def opa_xml(hosts: int) -> Iterator[str]:
    def port(end: End) -> str:
        kind = "FI" if end[0] == "H" else "SW"
        fields = {"NodeGUID": "0x" + guid(end), "PortNum": end[2], "NodeType": kind, "NodeDesc": name(end)}
        return "<Port>" + "".join(f"<{key}>{value}</{key}>" for key, value in fields.items()) + "</Port>"

    yield "<Report><LinkSummary>"
    yield from (f"<Link><Rate>100g</Rate>{port(a)}{port(b)}</Link>" for a, b in tree(hosts))
    yield "</LinkSummary></Report>"


def graph(hosts: int) -> Iterator[str]:
    switches = sum(node[0] == "S" for node in ports(hosts))
    yield f'Graph(hosts: ["n[0-{hosts - 1}]"], switches: ["s[0-{switches - 1}]"], cables: ['
    yield from (f'(from: "{name(a)}", to: "{name(b)}", rate: "100Gb/s"),' for a, b in tree(hosts))
    yield "])"


def slurm(hosts: int) -> Iterator[str]:
    leaves = hosts // LEAF
    yield from (f"SwitchName=s{s} Nodes=n[{s * LEAF}-{s * LEAF + LEAF - 1}]" for s in range(leaves))
    yield f"SwitchName=top Switches=s[0-{leaves - 1}]"


def simgrid(clusters: int) -> Iterator[str]:
    yield "<platform><zone>"
    for c in range(clusters):
        yield f'<cluster id="c{c}" prefix="n" radical="{c * LEAF}-{c * LEAF + LEAF - 1}" bw="1GBps"/>'
        yield f'<link id="l{c}" bandwidth="1GBps"/>'
        if c:
            yield f'<zoneRoute src="c0" dst="c{c}"><link_ctn id="l{c}"/></zoneRoute>'
    yield "</zone></platform>"


def scenario(faults: int) -> Iterator[str]:
    yield '(workload: "barrier", ranks: 64, faults: ['
    yield from (f'DelayMessage(by: "1us", from: {n % 64}, number: {n + 1}),' for n in range(faults))
    yield "])"


def goal(operations: int) -> Iterator[str]:
    yield "num_ranks 100"
    for rank in range(100):
        yield f"rank {rank} {{"
        for n in range(operations // 200):
            yield f"s{n}: send 8b to {(rank + 1) % 100}\nr{n}: recv 8b from {(rank - 1) % 100}"
            if n:
                yield f"s{n} requires r{n - 1}\nr{n} requires r{n - 1}"
        yield "}"


def trace(actions: int) -> Iterator[str]:
    for rank in range(100):
        for _ in range(actions // 200):
            yield f"{rank} compute 1000\n{rank} sendRecv 8 {(rank + 1) % 100} 8 {(rank - 1) % 100} 6 6"


def osu(runs: int) -> Iterator[str]:
    for _ in range(runs):
        yield "# OSU MPI Latency Test v7.3\n# Size Latency (us)"
        yield from (f"{1 << power} {1 + (1 << power) / 1e4:.2f}" for power in range(23))


def mpich(tests: int) -> Iterator[str]:
    leaf = '{"algorithm=MPIR_Allgatherv_intra_ring": {}}'
    yield '{"collective=allgatherv": {'
    yield from (f'"total_msg_size<={n}": {leaf},' for n in range(tests))
    yield f'"total_msg_size=any": {leaf}}}}}'


def results(runs: int) -> Iterator[str]:
    yield "algorithm,ranks,size_bytes,repeat,verdict,time_max_ns"
    for n in range(runs):
        yield f"a{n % 5},{2 << n // 5 % 10},{8 << n // 50 % 4},{n // 200},completed,{1000 + n % 997}.5"


def rows(header: str, row: Callable[[int], str]) -> Lines:
    return lambda count: [header.format(count), *map(row, range(count))]


ROUTE = "topology route {file} n0 n99"
CALIBRATE = "calibrate --base edr --latency {file} --out fabric.ron"
TUNED = "run allgatherv --ranks 8 --size 1MiB --tuning {file}"
CASES: list[tuple[str, int, Lines, str, str]] = [  # what, a usual amount, its lines, the file and the command
    ("Scenario: faults", 1000, scenario, "s.ron", "run {file}"),
    ("Counts: ranks", 10_000, rows("rank,bytes", lambda n: f"{n},{n % 999}"), "c.csv",
     "run scatterv --ranks {amount} --counts {file} --model loggp"),
    ("Noise: detours", 100_000, rows("start_us,length_ns", lambda n: f"{n}.5,{n % 400}"), "n.csv",
     'run barrier --ranks 4 --noise Trace(file:"{file}")'),
    ("Lua: lines", 10_000, rows("", lambda n: f"mpi.sendrecv(1 - rank, {n % 999}, 1 - rank, 999)"), "p.lua",
     "run {file} --ranks 2"),
    ("GOAL: operations", 100_000, goal, "g.goal", "run {file}"),
    ("SimGrid trace: actions", 100_000, trace, "t.txt", "run {file}"),
    ("`ibnetdiscover`: hosts", 2000, ibnetdiscover, "ib.txt", ROUTE),
    ("Forwarding tables: entries", 200_000, tables, "lfts.txt", "topology route fabric.txt n0 n99 --routes {file}"),
    ("`opareport -o links`: hosts", 2000, opa_links, "opa.txt", ROUTE),
    ("`opareport -o topology`: hosts", 2000, opa_xml, "opa.xml", ROUTE),
    ("`topology.conf`: hosts", 2000, slurm, "topology.conf", ROUTE),
    ("SimGrid platform: clusters", 200, simgrid, "p.xml", ROUTE),
    ("RON graph: hosts", 2000, graph, "g.ron", ROUTE),
    ("Hostfile: hosts", 10_000, rows("", lambda n: f"n{n} slots=4"), "hosts", ROUTE),
    ("OSU output: runs", 1000, osu, "osu.out", CALIBRATE),
    ("Measurements in CSV: rows", 20_000, rows("bytes,time_us", lambda n: f"{8 * n},{1 + n / 1e3:.3f}"), "m.csv",
     CALIBRATE),
    ("Open MPI rules", 1000, rows("1 1 1 1 {}", lambda n: f"{n} 3 0 0"), "rules", TUNED),
    ("MPICH selection: tests", 1000, mpich, "m.json", TUNED + " --library mpich-4.0"),
    ("Results: runs", 10_000, results, "r.csv", "plot {file} --out f.svg"),
    ("Overlay: points", 1000, rows("ranks,size,time_us", lambda n: f"{2 + n},8,{1 + n % 97}"), "o.csv",
     "plot results.csv --overlay {file} --out f.svg"),
]


def write(file: str, lines: Iterable[str]) -> None:
    with open(file, "w") as out:
        out.writelines(line + "\n" for line in lines)


def measure(command: list[str]) -> tuple[float, float]:
    """The least CPU seconds of three runs, and the peak in MB."""
    def once() -> tuple[float, float]:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(["time", "-f", "%M", *command, "--threads", "1"], capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)}: {done.stderr}")
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return seconds, int(done.stderr.split()[-1]) * 1024 / 1e6

    return min(once() for _ in range(3))


def main(collsim: str, word: str = "") -> None:
    collsim = os.path.abspath(collsim)
    print("| Input | Usual amount | File, MB | Time, ms | Memory, MB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write("results.csv", results(200))
        for what, usual, lines, file, command in (case for case in CASES if word in case[0]):
            figures = []
            for amount in (usual, 10 * usual):
                write(file, lines(amount))
                if lines is tables:
                    write("fabric.txt", ibnetdiscover(hosts_for(amount)))
                seconds, memory = measure([collsim, *command.format(file=file, amount=amount).split()])
                figures.append((f"{os.path.getsize(file) / 1e6:.2f}", f"{seconds * 1e3:.0f}", f"{memory:.0f}"))
            print(f"| {what} | {usual:,} | " + " | ".join(map(" → ".join, zip(*figures))) + " |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
