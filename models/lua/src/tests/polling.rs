//! Tests that loops which poll take their simulated time cheaply, and that endless ones are hangs.

use collsim_mpi::{Fabric, Job, Outcome, PollLimits, Verdict};
use collsim_sim_core::Time;

use super::{POLL_LIMITS, passes, printed, run, run_on, run_with};

const LOOPS: [&str; 5] = [
    "while not mpi.test(r) do end",
    "repeat mpi.compute('1us') until mpi.testall({ r })",
    "local n = 0 while not mpi.test(r) do n = n + 1 mpi.compute('1us') end",
    "local function done() return mpi.testany({ r }) end while not done() do end",
    "while not mpi.test(r) do local _ = mpi.wtime() end",
];

#[track_caller]
fn assert_ends_near(outcome: &Outcome, expected: Time) {
    let ratio = outcome.end.as_secs_f64() / expected.as_secs_f64();
    assert!((0.99..1.02).contains(&ratio), "{} instead of {expected}", outcome.end);
}

#[test]
fn a_long_wait_takes_its_time_and_few_events() {
    for polling in LOOPS {
        let text = format!(
            "if rank == 1 then mpi.compute('1h') return mpi.send(0, 8) end local r = mpi.irecv(1, 8) {polling}"
        );
        let outcome = passes(2, &text);
        assert_ends_near(&outcome, Time::from_ms(3_600_000));
        assert!(outcome.events < 100_000, "{polling}");
    }
}

#[test]
fn a_loop_that_cannot_end_is_a_hang_in_its_poll() {
    let others = ["while not mpi.iprobe(2) do end", "mpi.probe(2)"];
    let requests = LOOPS.map(|polling| format!("local r = mpi.irecv(2, 8) {polling}"));
    let calls = ["MPI_Test", "MPI_Testall", "MPI_Test", "MPI_Testany", "MPI_Test", "MPI_Iprobe", "MPI_Probe"];
    for (polling, call) in requests.iter().map(String::as_str).chain(others).zip(calls) {
        let outcome = run(3, &format!("if rank == 0 then\n{polling} end"));
        assert_eq!(outcome.verdict, Verdict::Hang, "{polling}");
        let blocked = &outcome.blocked[0];
        assert_eq!((blocked.call, blocked.waits_for.to_string(), blocked.line), (call, "2".into(), Some(2)));
        assert!(outcome.end < Time::from_us(2), "{polling}: {}", outcome.end);
    }
}

#[test]
fn a_loop_does_not_put_off_a_copy_within_a_node() {
    for bytes in [8, 1024, 100_000] {
        let end = |finish: &str| {
            let program =
                format!("local q = {{mpi.irecv(1 - rank, {bytes}), mpi.isend(1 - rank, {bytes})}} {finish}");
            run_on(&Job { ranks_per_node: Some(2), ..Job::new(2) }, &program).end
        };
        let waited = end("mpi.waitall(q)");
        assert!(
            (waited..waited + Time::from_ns(150)).contains(&end("while not mpi.testall(q) do end")),
            "{bytes}"
        );
    }
}

#[test]
fn a_loop_does_not_put_off_the_work_of_a_nonblocking_collective() {
    let job = Job { ranks_per_node: Some(8), ..Job::new(16) };
    let end = |finish: &str| run_on(&job, &format!("local q = mpi.iallreduce('8KiB') {finish}")).end;
    assert!(end("while not mpi.test(q) do end") < end("mpi.wait(q)").scaled(1.1));
}

#[test]
fn the_critical_path_goes_through_the_message_that_a_loop_probes_for() {
    let mut job = Job::new(2);
    job.detail.path = true;
    let program = "if rank == 0 then mpi.compute('5ms') mpi.send(1, 8) else while not mpi.iprobe(0) do end mpi.recv(0, 8) end";
    let path = run_on(&job, program).critical_path.unwrap();
    assert_eq!(path.by_cause[collsim_mpi::Cause::Compute], Time::from_ms(5));
}

#[test]
fn barriers_and_windows_can_be_polled_too() {
    let (try_loop, window) =
        ("mpi.barrier_notify(7) while not mpi.barrier_try(7) do end", "local win = mpi.win_allocate(8) ");
    assert_ends_near(&passes(4, &format!("mpi.compute(rank) {try_loop}")), Time::from_ms(3000));
    for (text, call) in [
        (format!("if rank == 0 then {try_loop} end"), "gasnet_barrier_try"),
        (format!("{window} if rank == 0 then win:post({{ 1 }}) repeat until win:test() end"), "MPI_Win_test"),
        (format!("{window} if rank == 0 then while win:load(0) == 0 do end end"), "MPI_Win_sync"),
    ] {
        let blocked = &run(2, &text).blocked[0];
        assert_eq!((blocked.call, blocked.waits_for.to_string()), (call, "1".into()));
    }
}

#[test]
fn work_between_polls_is_counted_exactly() {
    let text = "if rank == 1 then mpi.compute('5ms') return mpi.send(0, 8) end
        local r, work = mpi.irecv(1, 8), 0
        while not mpi.test(r) do mpi.compute('99.95us') work = work + 1 end
        print(work)";
    assert_eq!(printed(&passes(2, text)), ["51"]);
}

#[test]
fn an_idle_loop_notices_a_message_only_at_its_next_poll() {
    let text = "if rank == 1 then mpi.compute('10.05s') return mpi.send(0, 8) end
        local r = mpi.irecv(1, 8)
        while not mpi.test(r) do mpi.compute('100ms') end";
    assert_eq!(passes(2, text).end.as_ps() / Time::from_ms(1).as_ps(), 10_100);
}

#[test]
fn bounded_loops_take_their_time_even_past_the_exact_polls() {
    for polling in [
        "for _ = 1, 3000 do mpi.iprobe(0) mpi.compute('950ns') end",
        "local n = 0 while n < 3000 and not mpi.iprobe(0) do n = n + 1 mpi.compute('950ns') end",
        "while mpi.wtime() < 3e-3 and not mpi.iprobe(0) do end",
        "while mpi.wtime() < 3e-3 do end",
    ] {
        assert_ends_near(&passes(6, &format!("{polling} mpi.barrier()")), Time::from_ms(3));
    }
}

#[test]
fn a_rank_that_gives_up_can_still_release_one_that_polls() {
    passes(
        2,
        "if rank == 0 then repeat until mpi.iprobe(1) return mpi.recv(1, 8) end
        for _ = 1, 15000 do mpi.iprobe(0) end
        mpi.send(0, 8)",
    );
}

#[test]
fn a_loop_over_many_requests_misses_none() {
    passes(
        2,
        "if rank == 1 then
          for tag = 50, 1, -7 do mpi.compute(1) mpi.send(0, 8, { tag = tag }) end
          return
        end
        local open = {}
        for tag = 50, 1, -7 do open[mpi.irecv(1, 8, { tag = tag })] = true end
        while next(open) do
          for request in pairs(open) do if mpi.test(request) then open[request] = nil end end
        end
        assert(mpi.wtime() < 8.001)",
    );
}

#[test]
fn the_spelling_of_a_loop_changes_nothing() {
    for sender in ["mpi.compute('1s') mpi.send(0, 8)", ""] {
        let [plain, renamed, wrapped] = [
            "while not mpi.test(r) do end",
            "local t = mpi.test while not t(r) do end",
            "::again:: local _, done = pcall(mpi['te' .. 'st'], r) if not done then goto again end",
        ]
        .map(|polling| {
            let outcome =
                run(2, &format!("if rank == 1 then {sender} return end local r = mpi.irecv(1, 8) {polling}"));
            (outcome.verdict, outcome.end, outcome.events)
        });
        assert_eq!((plain, plain), (renamed, wrapped));
    }
}

/// A round takes 50 ns for each poll, and its work.
#[test]
fn replayed_rounds_are_all_counted() {
    for (round, period) in [
        ("mpi.test(r)", 50.0),
        ("mpi.compute('150ns') and mpi.testany({ r })", 200.0),
        ("mpi.iprobe(1, { tag = 1 }) or mpi.iprobe(1, { tag = 2 }) or mpi.test(r)", 150.0),
    ] {
        let text = format!(
            "if rank == 1 then mpi.compute('5ms') return mpi.send(0, 8) end
            local r, rounds = mpi.irecv(1, 8), 0
            repeat rounds = rounds + 1 until {round}
            print(rounds)"
        );
        let outcome = run_with(&Job::new(2), &text, PollLimits::default());
        let expected = outcome.end.as_secs_f64() * 1e9 / period;
        let rounds: f64 = printed(&outcome)[0].parse().unwrap();
        assert!((rounds - expected).abs() < 10.0, "{round}: {rounds}, not {expected}");
        assert!(outcome.events < 40_000, "{round}: {}", outcome.events);
    }
}

#[test]
fn a_list_that_changes_in_a_loop_is_seen() {
    passes(
        1,
        "local never, sent = mpi.irecv(0, 8, { tag = 1 }), mpi.irecv(0, 8)
        mpi.send(0, 8)
        local list = { never }
        for round = 1, 9000 do
          if round == 9000 then list[1] = sent end
          assert(mpi.testall(list) == (round == 9000))
        end
        mpi.send(0, 8, { tag = 1 })
        mpi.wait(never)",
    );
}

/// Together the ranks poll far more often than a run replays, and a message comes long after they should have stopped.
#[test]
fn finite_loops_end_on_time_while_another_rank_is_busy() {
    passes(
        9,
        "if rank == 0 then
          mpi.compute('1s')
          for to = 1, size - 1 do mpi.send(to, 8) end
          return
        end
        for _ = 1, 4000 do assert(not mpi.iprobe(0)) end
        mpi.sendrecv(rank, 0, rank, 0)
        assert(math.abs(mpi.wtime() / 200e-6 - 1) < 0.01, mpi.wtime())
        mpi.recv(0, 8)",
    );
}

#[test]
fn a_loop_is_endless_only_past_the_limit_which_a_program_can_raise() {
    let polls = |count: u64| format!("for _ = 1, {count} do mpi.iprobe(0) end");
    let (within, beyond) = (POLL_LIMITS.endless, 2 * POLL_LIMITS.endless);
    assert_ends_near(&passes(2, &polls(within)), Time::from_ns(50 * within));
    assert_eq!(run(2, &polls(beyond)).verdict, Verdict::Hang);
    assert_ends_near(
        &passes(2, &format!("mpi.raise_budget(3) {}", polls(beyond))),
        Time::from_ns(50 * beyond),
    );
}

#[test]
fn an_endless_loop_with_long_rounds_is_a_hang_before_the_clock_runs_out() {
    assert_eq!(run(2, "while not mpi.iprobe(0) do mpi.compute('1h') end").verdict, Verdict::Hang);
}

#[test]
fn work_after_a_long_wait_takes_its_time() {
    let text = "if rank == 1 then mpi.compute('1s') return mpi.send(0, 8) end
        while not mpi.iprobe(1) do end
        mpi.compute('1s')
        mpi.recv(1, 8)";
    assert_ends_near(&passes(2, text), Time::from_ms(2000));
}

#[test]
fn a_load_that_ends_its_loop_is_no_failed_poll() {
    for loops in [
        "for _ = 1, 3 do while win:load(0) ~= 3 do end end",
        "for _ = 1, 3 do repeat until win:load(0) >= 3 end",
        "for step = 1, 3 do while win:load(0) < step do end end",
        "while win:load(0) < size do end\nwhile win:load(0) < size do end",
        "while win:load(0) < size do end while win:load(0) < size do end",
    ] {
        passes(2, &format!("local win = mpi.win_allocate(8) win:store(0, 3)\n{loops}\nwin:free()"));
    }
}

/// Each waits for the 0 at rank 0, and the first two take it.
const SPINS: [(&str, &str); 3] = [
    ("while win:compare_and_swap(0, 0, 0, 1) ~= 0 do win:flush(0) end", "MPI_Compare_and_swap"),
    ("repeat local old = win:fetch_and_op(0, 0, 'replace', 1) until old == 0", "MPI_Fetch_and_op"),
    ("while true do if win:read(0, 0) <= 0 then break end end", "MPI_Get"),
];

/// Rank 0 begins with a 1 and does `owner`, and each other rank spins and then does `after`.
fn spinning(job: &Job, owner: &str, spin: &str, after: &str) -> Outcome {
    let text = format!(
        "local win = mpi.win_allocate(8) win:store(0, 1) mpi.barrier() win:lock_all()
        if rank == 0 then {owner} else
        {spin}
        {after} end
        win:unlock_all() win:free()"
    );
    run_on(job, &text)
}

#[test]
fn a_spin_on_another_rank_that_cannot_end_is_a_hang() {
    for ((spin, call), fabric) in SPINS.into_iter().zip(["edr", "tcp", "opa"]) {
        let outcome = spinning(&Job { fabric: Fabric::load(fabric).unwrap(), ..Job::new(3) }, "", spin, "");
        assert_eq!(outcome.verdict, Verdict::Hang, "{spin}");
        let spinners = outcome.blocked.iter().find(|group| group.ranks.contains(1)).unwrap();
        assert_eq!((spinners.call, spinners.line), (call, Some(3)));
        assert_eq!(spinners.need, "to change the 1 at offset 0 of rank 0's window");
    }
}

#[test]
fn a_spin_is_sent_round_by_round_unless_it_is_long() {
    const RELEASE: &str = "win:fetch_and_op(0, 0, 'replace', 0)";
    let after = |hold: &str, spin: &str| {
        spinning(&Job::new(4), &format!("mpi.compute('{hold}') {RELEASE}"), spin, RELEASE)
    };
    for (spin, _) in &SPINS[..2] {
        let short = after("100us", spin);
        assert!(short.messages > after("50us", spin).messages * 5 / 4);
        let long = after("1h", spin);
        assert_eq!(long.verdict, Verdict::Completed);
        assert!(long.end - Time::from_ms(3_600_000) < Time::from_us(100), "{}", long.end);
        assert!(long.machine.assumptions.len() > short.machine.assumptions.len());
    }
}

#[test]
fn a_finite_loop_of_reads_takes_a_round_trip_for_each() {
    let reads =
        |count: u64| spinning(&Job::new(2), "", &format!("for _ = 1, {count} do win:read(0, 0) end"), "");
    let round_trip = (reads(200).end - reads(100).end) / 100;
    assert_ends_near(&reads(50_000), round_trip * 50_000);
}

#[test]
fn the_timeline_of_an_endless_loop_ends_with_the_last_news() {
    let mut job = Job::new(2);
    job.detail.timeline = true;
    let outcome = run_on(&job, "if rank == 0 then repeat until mpi.iprobe(1) else mpi.compute('3us') end");
    assert_eq!((outcome.verdict, outcome.end), (Verdict::Hang, Time::from_us(3)));
    assert!(outcome.timeline.unwrap().calls.iter().all(|call| call.start <= outcome.end));
}
