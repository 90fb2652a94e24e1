//! Tests algorithms that are written in Lua.

use std::sync::Arc;

use crate::LuaAlgorithm;
use collsim_mpi::{
    Benchmark, Collective, ErrorClass, Job, Layout, Library, Limits, Outcome, Problem, Verdict, estimate,
    simulate, small_calls,
};
use collsim_sim_core::Bytes;

use super::{run_on, small_budget};

const RING: &str = include_str!("../../../../examples/ring_allgather.lua");

fn job(collective: Collective, ranks: u32, text: &str) -> Job {
    let mut job = Job::new(ranks);
    job.limits = small_budget(job.limits);
    Arc::make_mut(&mut job.registry).add(
        collective,
        "mine",
        LuaAlgorithm::from_text("mine.lua", text).unwrap(),
    );
    job.force(collective, "mine".parse().unwrap());
    job
}

fn run(collective: Collective, ranks: u32, text: &str) -> Outcome {
    simulate(&job(collective, ranks, text), &Benchmark::even(collective, ranks, Bytes(64))).unwrap()
}

#[test]
fn the_ring_in_lua_is_the_built_in_ring() {
    for (sizes, in_place) in [(&[8][..], false), (&[64; 5], true), (&[0, 9, 100_000, 1], false)] {
        let layout = Layout::from_sizes(&sizes.iter().copied().map(Bytes).collect::<Vec<_>>());
        let mut benchmark = Benchmark::new(Problem::new(Collective::Allgatherv, layout));
        benchmark.problem.in_place = in_place;
        let mut job = job(Collective::Allgatherv, sizes.len() as u32, RING);
        let mine = simulate(&job, &benchmark).unwrap();
        assert_eq!(estimate(&job, &benchmark).unwrap().messages, mine.messages);
        job.force(Collective::Allgatherv, "ring".parse().unwrap());
        assert_eq!((mine.verdict, mine.time), (Verdict::Completed, simulate(&job, &benchmark).unwrap().time));
    }
}

#[test]
fn blocks_with_a_stride_are_those_blocks_joined() {
    let far_first = |blocks: &str| {
        format!(
            "function run(call)
              local function blocks(first, count, stride) {blocks} end
              mpi.copy(call.send, call.recv:block(rank))
              for _, distance in ipairs {{4, 2, 1}} do
                local peer, stride = rank ~ distance, 2 * distance
                local count = size // stride
                mpi.sendrecv(peer, blocks(rank % stride, count, stride), peer, blocks(peer % stride, count, stride))
              end
            end"
        )
    };
    let outcome = |blocks| run(Collective::Allgather, 8, &far_first(blocks));
    let strided = outcome("return call.recv:blocks(first, count, stride)");
    let joined = outcome(
        "local parts = {} for i = 1, count do parts[i] = call.recv:block(first + (i - 1) * stride) end return mpi.join(parts)",
    );
    assert_eq!((strided.verdict, strided.time), (Verdict::Completed, joined.time));
    assert!(
        outcome("return call.recv:blocks(first, count + 1, stride)").error.unwrap().text.contains("8 apart")
    );
}

#[test]
fn the_verifier_explains_the_off_by_one() {
    let outcome =
        run(Collective::Allgather, 4, include_str!("../../../../examples/ring_allgather_off_by_one.lua"));
    assert_eq!((outcome.verdict, outcome.causes[0].ranks.len()), (Verdict::WrongData, 4));
    assert!(
        outcome.causes[0].text.contains("bytes 64 to 127 of the result (the block from rank 1)"),
        "{:?}",
        outcome.causes
    );
}

#[test]
fn a_program_can_call_it_blocking_or_not() {
    let outcome = run_on(
        &job(Collective::Allgather, 4, RING),
        "local r = mpi.iallgather(8) mpi.allgather(8) mpi.wait(r)",
    );
    assert_eq!((outcome.verdict, outcome.messages), (Verdict::Completed, 2 * 4 * 3));
}

#[test]
fn algorithms_can_reduce_join_and_call_the_library() {
    let scan = "function run(call)
        mpi.copy(call.send, call.recv)
        if rank > 0 then local left = mpi.scratch(call.bytes) mpi.recv(rank - 1, left) mpi.reduce_local(left, call.recv) end
        if rank + 1 < size then mpi.send(rank + 1, call.recv) end end";
    let swapped = "function run(call)
        local halves = mpi.join { call.recv:slice(32, 32), call.recv:slice(0, 32) }
        mpi.native('bcast', halves, halves) end";
    let composed = "function run(call) mpi.native('reduce', call.send, call.recv) mpi.native('bcast', call.recv, call.recv) end";
    for (collective, text) in
        [(Collective::Scan, scan), (Collective::Bcast, swapped), (Collective::Allreduce, composed)]
    {
        let outcome = run(collective, 5, text);
        assert_eq!(outcome.verdict, Verdict::Completed, "{:?}", outcome.causes);
    }
}

#[test]
fn the_librarys_call_on_the_same_spans_is_that_call() {
    let text =
        "function run(call) mpi.native(call.collective, call.send, call.recv, { root = call.root }) end";
    for (&collective, ranks) in
        Collective::ALL.iter().flat_map(|collective| [1, 2, 6].map(|ranks| (collective, ranks)))
    {
        let job = job(collective, ranks, text);
        for problem in small_calls(collective, ranks) {
            let benchmark = Benchmark::new(problem.clone());
            let [mine, native] = [&job, &Job::new(ranks)].map(|job| simulate(job, &benchmark).unwrap());
            assert_eq!(mine.verdict, Verdict::Completed, "{problem:?}: {:?}", mine.causes);
            assert_eq!((mine.messages, mine.bytes), (native.messages, native.bytes), "{problem:?}");
        }
    }
}

#[test]
fn the_spans_give_the_size_of_the_librarys_call() {
    let halves =
        "for at = 0, 32, 32 do mpi.native('allreduce', call.send:slice(at, 32), call.recv:slice(at, 32)) end";
    let gathered = "mpi.native('gather', call.send, call.recv) mpi.native('bcast', call.recv, call.recv)";
    let scattered = "local mine = mpi.scratch(16) mpi.native('scatter', call.recv, mine) mpi.native('allgather', mine, call.recv)";
    // Each tree of four ranks has three edges, and each exchange two rounds of four messages.
    for (collective, body, messages) in [
        (Collective::Allreduce, halves, 16),
        (Collective::Allgather, gathered, 6),
        (Collective::Bcast, scattered, 11),
    ] {
        let outcome = run(collective, 4, &format!("function run(call) {body} end"));
        assert_eq!((outcome.verdict, outcome.messages), (Verdict::Completed, messages), "{body}");
    }
    let short =
        run(Collective::Allgather, 4, "function run(call) mpi.native('allgather', call.send, call.send) end");
    assert!(short.error.unwrap().text.contains("would receive 256 B, and that span has 64 B"));
}

#[test]
fn a_reduction_cannot_cut_an_element() {
    for call in ["mpi.reduce_local", "mpi.reduce_after", "(function(a, b) mpi.native('scan', a, b) end)"] {
        let text = format!("function run(call) {call}(call.send:slice(0, 21), call.recv:slice(0, 21)) end");
        assert_eq!(run(Collective::Allreduce, 3, &text).error.unwrap().class, ErrorClass::COUNT);
    }
}

#[test]
fn a_hang_or_an_error_shows_the_line_of_the_algorithm() {
    let hang = run(Collective::Bcast, 2, "function run(call)\nmpi.recv(1 - rank, call.recv) end");
    assert_eq!((hang.blocked[0].call, hang.blocked[0].line), ("MPI_Bcast", Some(2)));
    let error = run(Collective::Allgather, 2, "function run(call)\ncall.recv:block(size) end").error.unwrap();
    assert_eq!(error.text, "mine.lua:2: the span has no block 2: its blocks are 0 to 1");
}

#[test]
fn declarations_are_checked() {
    let job = job(Collective::Bcast, 3, "requires = 'power_of_two' function run() end");
    let refusal = simulate(&job, &Benchmark::even(Collective::Bcast, 3, Bytes(8))).unwrap_err();
    assert!(refusal.to_string().contains("not a power of two"));
    for (text, expected) in [
        ("x = 1", "function run(call)"),
        ("\nmpi.send(0, 8)", "mine.lua:2"),
        ("function run() end collectives = { 'bcsat' }", "did you mean `bcast`?"),
        ("function run() end function messages() return 'many' end", "does not return a count"),
    ] {
        let error = LuaAlgorithm::from_text_within("mine.lua", text, small_budget(Limits::default()))
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_join_of_adjacent_parts_costs_nothing() {
    let time = |theirs: &str| {
        let text = format!(
            "function run(call) local t = mpi.scratch(call.bytes) t = {theirs}
                 mpi.sendrecv(1 - rank, call.send, 1 - rank, t) mpi.copy(call.send, call.recv)
                 mpi.reduce_local(t, call.recv) end"
        );
        let benchmark = Benchmark::even(Collective::Allreduce, 2, Bytes::mib(32));
        simulate(&job(Collective::Allreduce, 2, &text), &benchmark).unwrap().time.unwrap()
    };
    assert_eq!(time("mpi.join { t:slice(0, 8), t:slice(8, t.bytes - 8) }"), time("t"));
}

#[test]
fn handing_the_whole_call_to_the_library_takes_the_librarys_time() {
    let text = "function run(call) mpi.native(call.collective, call.send, call.recv) end";
    for (collective, &library) in [Collective::Barrier, Collective::Scan]
        .into_iter()
        .flat_map(|one| Library::ALL.iter().map(move |library| (one, library)))
    {
        let on_one_node = |job| Job { ranks_per_node: Some(8), library, ..job };
        let time =
            |job| simulate(&on_one_node(job), &Benchmark::even(collective, 8, Bytes(64))).unwrap().time;
        assert_eq!(time(job(collective, 8, text)), time(Job::new(8)), "{collective} {library}");
    }
}
