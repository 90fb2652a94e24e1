use collsim_sim_core::Time;

use super::{passes, printed, run, run_on};
use crate::{Fabric, Job, Outcome, Verdict, mpi::Loop, program::loops};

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
    }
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
fn only_what_the_text_proves_is_known_of_a_loop() {
    for (text, shape) in [
        ("while not mpi.test(r[i + 1]) do --[[ end ]] mpi.compute('a\\')') end", Loop::Idle),
        ("repeat local done, status = c:iprobe(0) until done", Loop::Idle),
        ("for i = 1, 9 do if x then mpi.test(r) end end", Loop::Finite),
        ("for i = 1, math.huge do mpi.test(r) end", Loop::Unknown),
        ("repeat until mpi.test(r) or tired", Loop::Unknown),
        ("repeat n = n + 1 until mpi.test(r)", Loop::Unknown),
        ("while not mpi.test(pick()) do end", Loop::Unknown),
        ("while not tired do done = mpi.test(r) end", Loop::Unknown),
        ("while w:load(0) < n do end", Loop::Idle),
        ("for n = 1, 9 do while w:load(0) < n do end end", Loop::Unknown),
        ("function f() while w:compare_and_swap(0, 0, 0, 1) ~= 0 do w:flush(0) end end", Loop::Idle),
        ("repeat until w:read(0, 0) == 1 + n", Loop::Unknown),
        ("function f() for i = 1, 9 do mpi.test(r) end end", Loop::Unknown),
    ] {
        assert_eq!(loops::classify(&format!("-- while\n{text}"))[&2].shape, shape, "{text}");
    }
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
        let (short, opaque) = (after("100us", spin), after("100us", &spin.replace("= 0", "= 0 + 0")));
        assert_eq!((short.end, short.messages), (opaque.end, opaque.messages));
        let long = after("1h", spin);
        assert_eq!(long.verdict, Verdict::Completed);
        assert!(long.end - Time::from_ms(3_600_000) < Time::from_us(100), "{}", long.end);
        assert!(long.machine.assumptions.len() > short.machine.assumptions.len());
    }
}
