//! Figures, traces and pages of real runs.

use collsim_models::{
    Benchmark, Cause, Collective, Comm, Job, Outcome, Program, Rank, Span, Verdict, Workload,
    program::LuaProgram, simulate,
};
use collsim_sim_core::{Bytes, Time};
use serde_json::Value;

use super::{Kind, Rival, critical_path::critical_path, fold::Folded, trace};
use crate::{
    Size,
    charts::{Ending, InlayKind, tests::misplaced_label},
    report::{About, run_page},
};

fn recorded(ranks: u32, workload: &dyn Workload) -> Outcome {
    recorded_on(Job::new(ranks), workload)
}

fn recorded_on(mut job: Job, workload: &dyn Workload) -> Outcome {
    Kind::ALL.iter().for_each(|kind| kind.request(&mut job.detail));
    simulate(&job, workload).unwrap()
}

fn barrier(ranks: u32) -> Outcome {
    recorded(ranks, &Benchmark::even(Collective::Barrier, ranks, Bytes::ZERO))
}

/// A dissemination barrier that rank 2 leaves out.
fn hang(ranks: u32) -> Outcome {
    let program = |comm: Comm| async move {
        if comm.rank() != 2 {
            comm.enter("MPI_Barrier");
            let nothing = comm.scratch(Bytes::ZERO);
            for distance in (0..comm.size().ilog2()).map(|round| 1 << round) {
                comm.sendrecv(*nothing, comm.ahead(distance), *nothing, comm.behind(distance)).await;
            }
        }
    };
    recorded(ranks, &Program(program))
}

/// Each rank computes for its number of microseconds, and then passes `size` from rank 0 down the line.
fn relay(work: &'static [u64], size: Bytes) -> Outcome {
    let program = move |comm: Comm| async move {
        let (rank, buffer) = (comm.rank(), comm.scratch(size));
        comm.compute(Time::from_us(work[rank as usize])).await;
        if rank > 0 {
            comm.enter("MPI_Recv");
            comm.recv(*buffer, rank - 1).await;
        }
        if rank + 1 < comm.size() {
            comm.enter("MPI_Send");
            comm.send(*buffer, rank + 1).await;
        }
        comm.compute(Time::from_us(if rank == 0 { 100 } else { 1 })).await;
    };
    recorded(work.len() as u32, &Program(program))
}

fn ranks_on_path(outcome: &Outcome) -> Vec<u32> {
    let path = critical_path(outcome.timeline.as_ref().unwrap());
    assert!(path.is_sorted_by_key(|stop| stop.1) && path[0].1 == Time::ZERO);
    assert_eq!(path.last().unwrap().1, outcome.end);
    let mut ranks: Vec<u32> = path.iter().map(|stop| stop.0.0).collect();
    ranks.dedup();
    ranks
}

#[test]
fn the_critical_path_starts_at_the_rank_whose_delay_delays_the_end() {
    let outcome = relay(&[1, 1, 500, 1, 1], Bytes(8));
    assert_eq!(ranks_on_path(&outcome), [2, 3, 4]);
    assert_eq!(relay(&[1, 1, 510, 1, 1], Bytes(8)).end, outcome.end + Time::from_us(10));
    assert_eq!(relay(&[1, 11, 500, 1, 1], Bytes(8)).end, outcome.end);
}

#[test]
fn the_critical_path_follows_a_rendezvous_back_to_a_late_receiver() {
    assert_eq!(ranks_on_path(&relay(&[1, 50], Bytes::kib(256))), [1, 0]);
    assert_eq!(ranks_on_path(&relay(&[1, 50], Bytes(8))), [0]);
}

#[test]
fn a_hang_spreads_from_the_missing_rank() {
    let outcome = hang(8);
    let run = Folded::new(&outcome, 32).unwrap();
    let stopped = |rank| run.stopped(Rank(rank));
    assert_eq!((outcome.verdict, stopped(2)), (Verdict::Hang, None));
    // Rank 3 misses the first round, 4 and 5 the second, and the rest the third.
    assert!(stopped(3) < stopped(4) && stopped(4) == stopped(5) && stopped(5) < stopped(6));
    assert_eq!(Folded::new(&outcome, 2).unwrap().label(Rank(3)), "3 of 0–3");
}

#[test]
fn figures_of_runs_are_tidy_or_say_why_there_is_none() {
    for outcome in [barrier(1), barrier(100), hang(8), hang(256), relay(&[1, 50, 2], Bytes::mib(1))] {
        for (kind, size) in
            Kind::ALL.iter().flat_map(|kind| [Size::OneColumn, Size::Slide].map(|size| (kind, size)))
        {
            assert_eq!(kind.draw(&outcome, size).ok().and_then(|figure| misplaced_label(&figure)), None);
        }
        assert_eq!(Kind::Waits.draw(&outcome, Size::Slide).is_ok(), outcome.verdict == Verdict::Hang);
    }
}

fn allreduce(algorithm: &str) -> Outcome {
    let mut job = Job::new(64);
    job.ranks_per_node = Some(8);
    job.force(Collective::Allreduce, algorithm.parse().unwrap());
    recorded_on(job, &Benchmark::even(Collective::Allreduce, 64, Bytes::mib(1)))
}

#[test]
fn a_timeline_shows_steps_reductions_and_the_traffic_within_a_row() {
    let outcome = allreduce("rabenseifner");
    let chart = super::timeline::chart(&outcome).unwrap();
    let first_row = || chart.inlays.iter().filter(|inlay| inlay.row == 0).map(|inlay| inlay.kind);
    let count = |kind| first_row().filter(|&own| own == kind).count();
    assert_eq!(first_row().filter(|kind| matches!(kind, InlayKind::Step { .. })).count(), 12);
    // A row has two ranks, who are partners in the first step and in the last.
    assert_eq!((count(InlayKind::Work(Cause::Reduce)), count(InlayKind::WithinRow)), (6, 2));
    let timeline = outcome.timeline.as_ref().unwrap();
    let steps: Time =
        timeline.steps.iter().filter(|step| step.rank == Rank(5)).map(|step| step.end - step.start).sum();
    assert_eq!(Some(steps), outcome.finish.as_ref().unwrap()[5]);
}

#[test]
fn figures_of_rivals_are_tidy() {
    let outcomes = ["ring", "rabenseifner", "two_level"].map(|name| (name, allreduce(name)));
    let rivals = outcomes
        .each_ref()
        .map(|(name, outcome)| Rival::new(name, outcome).with_bound(Some(Time::from_us(150))));
    for kind in [Kind::Causes, Kind::Steps, Kind::Load] {
        for size in [Size::OneColumn, Size::TwoColumn, Size::Slide] {
            assert_eq!(
                misplaced_label(&kind.draw_rivals(&rivals, size, false).unwrap()),
                None,
                "{kind:?} {size:?}"
            );
        }
    }
}

fn events(outcome: &Outcome, ranks: Option<&str>) -> Vec<Value> {
    let json = trace(outcome, ranks.map(|ranks| ranks.parse().unwrap()).as_ref()).json;
    serde_json::from_str::<Value>(&json).unwrap()["traceEvents"].as_array().unwrap().clone()
}

#[test]
fn slices_nest_and_every_message_has_a_flow() {
    for outcome in [relay(&[1, 50, 2], Bytes::kib(256)), hang(8)] {
        let events = events(&outcome, None);
        let with_phase = |phase: &'static str| events.iter().filter(move |event| event["ph"] == phase);
        let nanoseconds = |event: &Value, field: &str| (event[field].as_f64().unwrap() * 1e3).round() as u64;
        let ends =
            |slice: &Value| (nanoseconds(slice, "ts"), nanoseconds(slice, "ts") + nanoseconds(slice, "dur"));
        for (a, b) in with_phase("X").flat_map(|a| with_phase("X").map(move |b| (a, b))) {
            let ((start, end), (other_start, other_end)) = (ends(a), ends(b));
            assert!(a["tid"] != b["tid"] || !(start < other_start && other_start < end && end < other_end));
        }
        let messages = &outcome.timeline.as_ref().unwrap().messages;
        let ids = |phase| with_phase(phase).map(|event| &event["id"]).collect::<Vec<_>>();
        assert_eq!(ids("s"), ids("f"));
        assert_eq!(ids("s").len(), messages.iter().filter(|message| message.received.is_some()).count());
    }
}

#[test]
fn a_trace_keeps_to_its_ranks_and_says_so() {
    assert!(events(&hang(8), Some("3-4")).iter().skip(1).all(|event| event["tid"] == 3 || event["tid"] == 4));
    let program = |comm: Comm| async move { comm.compute(Time::from_us(1)).await };
    assert_eq!(
        trace(&recorded(2000, &Program(program)), None).caveats,
        ["the trace holds ranks 0-1023 of 2000"]
    );
}

#[test]
fn a_page_explains_a_hang_and_escapes_its_texts() {
    let about = About::new("<b>title</b><img src=title>", "</pre><script>settings</script>");
    let page = run_page(&about, &hang(8));
    assert!(
        page.contains("7 of 8 ranks can never finish")
            && page.contains("MPI_Barrier")
            && page.contains("<svg")
    );
    assert!(["<b>", "<script>settings", "<img"].iter().all(|markup| !page.contains(markup)));
    assert_eq!(page, run_page(&about, &hang(8)));
}

/// The rows of the player on the page of a run.
fn player_rows(outcome: &Outcome) -> Value {
    let page = run_page(&About::default(), outcome);
    let data = page.split("application/json\">").nth(1).unwrap().split("</script>").next().unwrap();
    serde_json::from_str::<Value>(data).unwrap()["rows"].take()
}

#[test]
fn the_player_has_the_steps_of_a_collective() {
    // The ranks halve the vector log2(64) times, and double it as often.
    assert_eq!(player_rows(&allreduce("rabenseifner"))[0]["steps"].as_array().unwrap().len(), 12);
}

#[test]
fn the_player_tells_a_put_from_a_send() {
    let text =
        "local win = mpi.win_allocate(64) win:fence() if rank == 1 then win:put(0, 48, 0) end win:fence()";
    let rows = player_rows(&recorded(2, &LuaProgram::from_text("put.lua", text, [].into()).unwrap()));
    let calls = rows[1]["calls"].to_string();
    assert!(
        calls.contains("Puts 48 B into the window of rank 0") && !calls.contains("Sends 48 B"),
        "{calls}"
    );
}

#[test]
fn a_page_hardly_grows_with_the_ranks() {
    let [small, large] = [128, 1024].map(|ranks| run_page(&About::default(), &hang(ranks)));
    assert!(large.contains("A row stands for 16 ranks") && large.len() < 2 * small.len());
}

#[test]
fn a_page_says_what_was_checked_and_what_its_figures_cover() {
    let page = |outcome| run_page(&About::default(), &outcome);
    assert!(page(relay(&[1, 1], Bytes(8))).contains("No data was checked"));
    let mut benchmark = Benchmark::even(Collective::Allreduce, 60, Bytes(8));
    benchmark.iterations = Some(3);
    let outcome = recorded(60, &benchmark);
    let whole = format!("barriers, took {}", outcome.end);
    let page = page(outcome);
    assert!(["a count and a hash", "Messages of one call", &whole].iter().all(|words| page.contains(words)));
}

#[test]
fn a_run_that_is_stopped_shows_nothing_later() {
    let mut job = Job::new(2);
    job.limits.time = Time::from_us(5);
    let flood = Program(|comm: Comm| async move {
        for _ in 0..200 {
            comm.enter("MPI_Send");
            comm.send(Span::EMPTY, 1 - comm.rank()).await;
        }
    });
    let outcome = recorded_on(job, &flood);
    let timeline = outcome.timeline.as_ref().unwrap();
    let times = timeline.messages.iter().map(|message| message.sent).chain(timeline.last_active.clone());
    assert_eq!(times.max(), Some(Time::from_us(5)));
    assert_eq!(outcome.messages, timeline.messages.len() as u64);
    assert_eq!(outcome.finish, Some(vec![None; 2]));
    assert!(!trace(&outcome, None).json.contains("never"));
}

#[test]
fn a_message_that_nobody_takes_arrives_when_it_would_have() {
    let ending = |is_taken| {
        let outcome = recorded(
            2,
            &Program(move |comm: Comm| async move {
                comm.enter("MPI_Send");
                if comm.rank() == 0 {
                    comm.send(Span::EMPTY, 1).await;
                } else if is_taken {
                    comm.recv(Span::EMPTY, 0).await;
                }
            }),
        );
        let run = Folded::new(&outcome, 2).unwrap();
        let (ending, time) = Folded::ending(run.messages[0], run.horizon());
        assert!(time <= run.horizon());
        (ending, time)
    };
    let ((_, received), (unclaimed, arrived)) = (ending(true), ending(false));
    assert!(unclaimed == Ending::Unclaimed && received / 2 < arrived && arrived <= received);
}

#[test]
fn the_answer_to_a_get_leaves_when_its_request_has_come() {
    let text = "local win = mpi.win_allocate(64)
        if rank == 0 then mpi.compute('50us') win:lock(1, 'exclusive') win:get(1, 64, 0) win:unlock(1) mpi.compute('1ms') end";
    let outcome = recorded(2, &LuaProgram::from_text("get.lua", text, [].into()).unwrap());
    let messages = &outcome.timeline.as_ref().unwrap().messages;
    let answer =
        messages.iter().rfind(|message| message.from == Rank(1) && message.bytes >= Bytes(64)).unwrap();
    assert!(answer.sent > Time::from_us(50));
    assert!(messages.iter().any(|request| request.to == Rank(1) && request.received == Some(answer.sent)));
    assert!(ranks_on_path(&outcome).ends_with(&[0, 1, 0]));
}
