//! Tests the calls that Lua programs can make.

use collsim_mpi::{Benchmark, Collective, Job, Library, Rank, Verdict, simulate};
use collsim_sim_core::{Bytes, Time};

use super::{LuaProgram, passes, printed, run, run_on};

#[test]
fn each_collective_takes_as_long_as_its_benchmark() {
    for &collective in Collective::ALL {
        let arguments = match collective {
            Collective::Barrier => "",
            Collective::Alltoallv | Collective::Alltoallw => "64, { 64, 64, 64, 64, 64 }",
            _ if collective.has_root() => "0, '64B'",
            _ => "64",
        };
        let size = Bytes(if collective == Collective::Barrier { 0 } else { 64 });
        let benchmark = simulate(&Job::new(5), &Benchmark::even(collective, 5, size)).unwrap();
        assert_eq!(passes(5, &format!("mpi.{collective}({arguments})")).time, benchmark.time, "{collective}");
        let nonblocking = passes(5, &format!("mpi.wait(mpi.i{collective}({arguments}))"));
        assert!(nonblocking.messages >= 4, "{collective} must reach every rank");
    }
}

#[test]
fn counts_may_start_at_index_zero_or_one() {
    let bytes = |counts| passes(3, &format!("mpi.gatherv(0, {counts})")).bytes;
    assert_eq!([bytes("{ 1, 20, 300 }"), bytes("{ [0] = 1, 20, 300 }")], [Bytes(320); 2]);
}

#[test]
fn statuses_tell_what_arrived() {
    passes(
        3,
        "if rank > 0 then mpi.compute((3 - rank) * 1e-3) return mpi.send(0, 10 * rank, { tag = rank + 4 }) end
        local seen = mpi.probe(mpi.ANY_SOURCE, { tag = mpi.ANY_TAG })
        assert(seen.source == 2 and seen.tag == 6 and seen.bytes == 20 and mpi.wtime() > 1e-3)
        local requests = { mpi.irecv(1, 99, { tag = 5 }), mpi.irecv(2, 99, { tag = 6 }) }
        local index, status = mpi.waitany(requests)
        assert(index == 2 and status.bytes == 20 and not mpi.testall(requests))
        assert(mpi.waitall(requests)[1].source == 1 and mpi.waitany(requests) == nil)
        assert(mpi.recv(mpi.PROC_NULL, 8).bytes == 0)",
    );
}

#[test]
fn a_split_orders_ranks_by_key_and_keeps_messages_apart() {
    let outcome = passes(
        7,
        "local half = mpi.comm_split(rank < 6 and rank % 2 or nil, -rank)
        if not half then return assert(rank == 6) end
        assert(half.size == 3 and half.rank == 2 - rank // 2)
        local copy = half:dup()
        local stray = copy:irecv(mpi.ANY_SOURCE, 8)
        local status = half:sendrecv((half.rank + 1) % 3, 4, mpi.ANY_SOURCE, 4)
        assert(status.source == (half.rank - 1) % 3)
        copy:send(copy.rank, 8)
        assert(mpi.wait(stray).bytes == 8)
        half:allreduce(16)
        copy:free()",
    );
    assert!(outcome.messages > 7 * 3, "making communicators takes messages");
}

#[test]
fn collectives_on_overlapping_communicators_hang_in_a_circle() {
    let pairs =
        "local pair = {} for i = 0, 2 do pair[i] = mpi.comm_split(rank ~= (i + 2) % 3 and 0 or nil) end ";
    let circular = run(3, &format!("{pairs} pair[rank]:allreduce(8) pair[(rank - 1) % 3]:allreduce(8)"));
    assert_eq!((circular.verdict, circular.blocked[0].call), (Verdict::Hang, "MPI_Allreduce"));
    passes(3, &format!("{pairs} for _, comm in pairs(pair) do comm:allreduce(8) end"));
}

#[test]
fn mpich_runs_out_of_context_ids_after_2046_communicators() {
    let mpich = Job { library: Library::Mpich40, ..Job::new(2) };
    let leak = "for i = 1, 2050 do mpi.comm_dup() if i >= 2045 and rank == 0 then print(i) end end";
    let outcome = run_on(&mpich, leak);
    assert_eq!(
        (printed(&outcome), outcome.error.as_ref().unwrap().call),
        (vec!["2045", "2046"], "MPI_Comm_dup")
    );
    assert_eq!(run_on(&mpich, "for _ = 1, 2050 do mpi.comm_dup():free() end").verdict, Verdict::Completed);
    assert_eq!(run(1, leak).verdict, Verdict::Completed);
    let capped = Job { faults: vec!["CapCommunicators(most: 3)".parse().unwrap()], ..Job::new(2) };
    assert!(run_on(&capped, leak).error.unwrap().text.contains("holds 3"));
}

#[test]
fn errors_of_mpi_are_fatal_or_returned() {
    for (call, class, name) in [
        ("mpi.send(rank - 1, 8)", "MPI_ERR_RANK", "MPI_Send"),
        ("mpi.send(0, -8)", "MPI_ERR_COUNT", "MPI_Send"),
        ("mpi.send(0, 8, { tag = mpi.ANY_TAG })", "MPI_ERR_TAG", "MPI_Send"),
        ("mpi.sendrecv(0, 9, 0, 8)", "MPI_ERR_TRUNCATE", "MPI_Sendrecv"),
        ("mpi.bcast(1, 8)", "MPI_ERR_ROOT", "MPI_Bcast"),
        ("mpi.iallgatherv({ 8, 8 })", "MPI_ERR_COUNT", "MPI_Iallgatherv"),
        ("mpi.comm_world():free()", "MPI_ERR_COMM", "MPI_Comm_free"),
        ("mpi.win_allocate(8):put(0, 8, 0)", "MPI_ERR_RMA_SYNC", "MPI_Put"),
    ] {
        let error = run(1, &format!("\n{call}")).error.unwrap();
        assert_eq!((error.class.0, error.call, error.line), (class, name, Some(2)));
        let returned = run(1, &format!("mpi.errors_return() local ok, why = {call} print(ok, why.class)"));
        assert_eq!(printed(&returned), [format!("nil\t{class}")]);
    }
}

#[test]
fn abort_ends_the_job_as_a_function_and_as_a_method() {
    for call in ["mpi.abort('why')", "mpi.comm_world():abort('why')"] {
        let error = run(1, call).error.unwrap();
        assert_eq!((error.call, error.text.as_str()), ("MPI_Abort", "test.lua:1: why"), "{call}");
    }
}

#[test]
fn a_script_error_gives_file_line_and_rank() {
    for (mistake, text) in [
        ("local x = nil + 1", "test.lua:3: attempt to perform arithmetic on a nil value"),
        ("error({})", "test.lua:3: table"),
        ("mpi.sned(0, 8)", "did you mean `send`?"),
        ("mpi.send(0, 8, { tga = 1 })", "did you mean `tag`?"),
        ("mpi.send(0, 8, 5)", "test.lua:3: mpi.send: the options must be a table such as {tag = ...}, not 5"),
        ("mpi.send(0.5, 8)", "the destination must be a whole number, not 0.5"),
        ("mpi.compute('10')", "has no unit"),
        ("mpi.wait(1)", "what a call such as isend or irecv returned"),
        ("mpi.comm_world().barrier()", "with a colon"),
        ("io.open('x', 'w')", "a script has no files"),
    ] {
        let outcome = run(2, &format!("mpi.barrier()\nif rank == 1 then\n{mistake}\nend"));
        let (error, cause) = (outcome.error.unwrap(), &outcome.causes[0]);
        assert_eq!((error.rank, error.line), (Rank(1), Some(3)), "{mistake}");
        assert!(format!("{} {:?}", cause.text, cause.fix).contains(text), "{cause:?}");
    }
    let syntax = LuaProgram::from_text("a/syntax.lua", "#!/bin/lua\nif rank = 0 then end", [].into());
    assert!(syntax.unwrap_err().to_string().starts_with("a/syntax.lua:2: 'then' expected"));
}

#[test]
fn a_request_that_is_never_waited_for_gets_one_warning() {
    for text in [
        "if rank == 0 then\nmpi.isend(1, 8) else mpi.recv(0, 8) end",
        "if rank == 0 then\nmpi.irecv(1, 8) end",
    ] {
        let warnings = run(2, text).warnings;
        assert!(
            matches!(&warnings[..], [one] if one.kind == "open_request" && one.text.contains("test.lua:2")),
            "{warnings:?}"
        );
    }
}

#[test]
fn parameters_are_typed_and_an_unread_one_is_reported() {
    let given = [("size", "4KiB"), ("n", "3"), ("x", "0.5"), ("on", "true"), ("gap", "5us"), ("stpes", "1")];
    let text = "print(params.size, params.n, params.x, params.on == true, params.gap, params.steps)";
    let program = LuaProgram::from_text("p.lua", text, given.map(|(a, b)| (a.into(), b.into())).into());
    let outcome = simulate(&Job::new(1), &program.unwrap()).unwrap();
    assert_eq!(printed(&outcome), ["4096\t3\t0.5\ttrue\t5us\tnil"]);
    assert!(matches!(&outcome.warnings[..], [one] if one.text.contains("`stpes`")));
}

#[test]
fn the_earliest_lines_are_printed_in_time_order() {
    let outcome = passes(2, "mpi.compute((2 - rank) * 1e-6) for i = 1, 5001 do print(i) end");
    let (first, last) = (&outcome.printed[0], &outcome.printed[10_000]);
    assert_eq!((first.rank, first.time, first.text.as_str()), (Rank(1), Time::from_us(1), "1"));
    assert_eq!(last.text, "(2 more lines are left out)");
}

#[test]
fn values_travel_through_windows() {
    passes(
        2,
        "local win, peer = mpi.win_allocate('1KiB'), 1 - rank
        win:store(16, 7)
        win:fence('noprecede')
        win:put(peer, 8, 0, { value = 40 + rank })
        win:accumulate(0, 8, 8, { op = 'sum', value = 5 })
        win:fence('nosucceed')
        assert(win:load(0) == 40 + peer)
        win:lock(0, 'exclusive')
        assert(win:read(0, 8) == 10)
        win:flush(0)
        assert(win:compare_and_swap(0, 16, 0, 1) == 7)
        win:unlock(0)
        win:free()",
    );
}

#[test]
fn the_example_programs_do_what_they_say() {
    assert!(
        printed(&passes(4, include_str!("../../../../examples/halo_exchange.lua")))[0].ends_with("us a step")
    );
    let counter = passes(4, include_str!("../../../../examples/shared_counter.lua"));
    let taken =
        printed(&counter).into_iter().map(|line| line.trim_end_matches(" tasks").parse::<u32>().unwrap());
    assert_eq!(taken.sum::<u32>(), 100);
    assert_eq!(run(4, include_str!("../../../../examples/send_first.lua")).warnings.len(), 1);
}

#[test]
fn room_that_no_message_fills_slows_no_copy() {
    let time = |room: &str| {
        let ring = format!(
            "for i = 1, 20 do mpi.sendrecv((rank + 1) % size, '64KiB', (rank - 1) % size, '{room}') end"
        );
        let outcome = run_on(&Job { ranks_per_node: Some(32), ..Job::new(32) }, &ring);
        assert_eq!(outcome.verdict, Verdict::Completed);
        outcome.end
    };
    assert_eq!(time("1GiB"), time("64KiB"));
}
