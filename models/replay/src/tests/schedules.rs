//! Tests the reading of GOAL schedules, and their times against LogGOPSim's.

use std::{fs, io::Read};

use collsim_mpi::{Progress, Verdict};
use collsim_sim_core::Time;

use super::*;

const BOTH: [NetworkModel; 2] = [NetworkModel::LogGp, NetworkModel::Flow];

fn pair(first: &str, second: &str) -> String {
    format!("num_ranks 2\nrank 0 {{\n{first}\n}}\nrank 1 {{\n{second}\n}}\n")
}

#[test]
fn ranks_finish_at_the_nanosecond_of_loggopsim() {
    let cases: Vec<serde_json::Value> = serde_json::from_str(include_str!("goal/expected.json")).unwrap();
    for case in cases {
        let text = fs::read_to_string(fixture("goal").join(case["file"].as_str().unwrap())).unwrap();
        let loggops = ["L", "o", "g", "G", "O", "S"].map(|name| format!("{name}={}", case[name])).join(",");
        let outcome = run_goal(&text, &loggops, NetworkModel::LogGp);
        assert_eq!(serde_json::json!(finish_ns(&outcome)), case["finish_ns"], "{}", case["file"]);
        if !text.contains("-1") {
            let over_mpi = run_goal(&text, &loggops, NetworkModel::Flow);
            assert_eq!((over_mpi.verdict, over_mpi.traffic), (Verdict::Completed, outcome.traffic));
        }
    }
}

#[test]
fn a_dependency_between_cpus_carries_time_and_cpus_overlap() {
    let text =
        pair("a: calc 1000000\nb: calc 5 cpu 1\nb requires a", "calc 700 cpu 2\ncalc 300\ncalc 100 cpu 2");
    for model in BOTH {
        assert_eq!(finish_ns(&run_goal(&text, LOGGOPS, model)), [1_000_005, 800]);
    }
}

#[test]
fn an_empty_message_costs_as_much_as_one_byte() {
    let outcome = run_goal(&pair("send 0b to 1", "recv 0b from 0"), LOGGOPS, NetworkModel::LogGp);
    assert_eq!(finish_ns(&outcome), [1500, 5500]);
}

#[test]
fn text_is_read_as_people_type_it() {
    let text = "/* a\r\n b */ num_ranks 2 // two\r\nrank 1\r\n{\r\n\t a_long_label : recv 8 b from -1 cpu 0 tag -1 /* x */\r\n\
                a_long_label2: calc 8\r  a_long_label2 requires a_long_label }\nrank 0 { send 8b to 1 tag 3 }";
    assert_eq!(finish_ns(&run_goal(text, LOGGOPS, NetworkModel::LogGp)), [1500, 5550]);
}

#[test]
fn mistakes_are_refused_with_their_line() {
    let cycle = "a: calc 1\nb: calc 1\nc: calc 1\nc requires a\na requires b\nb irequires a";
    for (text, expected) in [
        (pair("send 8b to 57", ""), "x:3: there is no rank 57"),
        (
            pair(cycle, ""),
            "x:8: rank 0 has a cycle of dependencies, whose operations could never start: lines 7, 8",
        ),
        (pair("a: calc 1\na requires a", ""), "x:4: rank 0 has a cycle"),
        (
            pair("a: calc 1", "b: calc 1\nb requires a"),
            "x:7: no operation above in this block has the label `a`",
        ),
        (pair("a: calc 1\na: calc 2", ""), "x:4: the label `a` is already defined, on line 3"),
        (pair("send 8kb to 1", ""), "x:3: expected `b` after the size"),
        (pair("send 8b to -1", ""), "x:3: expected a rank"),
        (pair("calc 1.5", ""), "x:3: expected a statement, not `.5`"),
        (pair("sned 8b to 1", ""), "x:3: no statement has `sned`"),
        ("num_ranks 2\nrank 0 {\n}\n".into(), "x:3: rank 1 has no block"),
        ("num_ranks 1\nrank 0 {\ncalc 1".into(), "x:3: the block of rank 0, from line 2, is not closed"),
        ("num_ranks 0".into(), "a job cannot have 0 ranks"),
    ] {
        let error = Goal::read(text.as_bytes(), "x").err().expect(expected).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_schedule_that_cannot_finish_is_a_hang_with_a_cause() {
    let send_first =
        |peer, size| format!("s: send {size}b to {peer}\nr: recv {size}b from {peer}\nr requires s");
    for model in BOTH {
        let run = |text: String| run_goal(&text, LOGGOPS, model);
        assert_eq!(run(pair(&send_first(1, 65_535), &send_first(0, 65_535))).verdict, Verdict::Completed);
        let cycle = run(pair(&send_first(1, 65_536), &send_first(0, 65_536)));
        assert_eq!((cycle.verdict, cycle.causes[0].ranks.to_string()), (Verdict::Hang, "0-1".into()));
        assert!(cycle.causes[0].text.contains("cycle") && cycle.wait_graph.unwrap().edges[0].on_cycle);
        assert!(cycle.blocked.iter().all(|group| group.call == "MPI_Send" && group.is_cause));

        let lonely = run(pair("send 8b to 1 tag 1", "recv 8b from 0 tag 2"));
        assert_eq!((lonely.verdict, lonely.causes.len(), lonely.blocked.len()), (Verdict::Hang, 1, 1));
        let group = &lonely.blocked[0];
        assert_eq!((group.ranks.first(), group.waits_for.first()), (Some(1), Some(0)));
        assert_eq!(group.code.as_deref(), Some("test.goal:6"));

        assert_eq!(run(pair("send 8b to 1", "")).warnings[0].kind, "unreceived_message");
    }
}

#[test]
fn events_for_each_message_do_not_grow_with_an_incast() {
    let ranks = 600;
    let receives: String = (1..ranks).map(|rank| format!("recv 8b from {}\n", ranks - rank)).collect();
    let senders: String = (1..ranks).map(|rank| format!("rank {rank} {{ send 8b to 0 }}\n")).collect();
    for model in BOTH {
        let outcome =
            run_goal(&format!("num_ranks {ranks}\nrank 0 {{\n{receives}}}\n{senders}"), LOGGOPS, model);
        assert_eq!((outcome.verdict, outcome.messages), (Verdict::Completed, ranks - 1));
        assert!(outcome.events < 8 * ranks, "{}", outcome.events);
    }
}

#[test]
fn faults_and_limits_apply_and_a_timeline_changes_nothing() {
    let goal = Goal::read(&include_bytes!("goal/01_pingpong_eager.goal")[..], "ping").unwrap();
    let mut job = job(2, NetworkModel::LogGp);
    let plain = simulate(&job, &goal).unwrap();
    job.detail.timeline = true;
    let traced = simulate(&job, &goal).unwrap();
    assert_eq!(traced.finish, plain.finish);
    assert_eq!(traced.timeline.unwrap().messages[1].received, Some(plain.end));
    let mut short = job.clone();
    short.limits.time = plain.end - Time::from_ns(1);
    assert_eq!(simulate(&short, &goal).unwrap().verdict, Verdict::BudgetExceeded);
    job.faults.push("DropRoute(from: 1, to: 0, mode: Silent)".parse().unwrap());
    assert_eq!(simulate(&job, &goal).unwrap().verdict, Verdict::Hang);
}

#[test]
fn an_inert_fault_never_changes_the_rules() {
    let mut goal = Goal::read(&include_bytes!("goal/01_pingpong_eager.goal")[..], "ping").unwrap();
    let plain = job(2, NetworkModel::LogGp);
    let mut inert = plain.clone();
    inert.faults.push("DropRoute(from: 1, to: 0, at: \"1h\")".parse().unwrap());
    let outcome = simulate(&inert, &goal).unwrap();
    assert_eq!(outcome.finish, simulate(&plain, &goal).unwrap().finish);
    assert_eq!(outcome.warnings[0].kind, "fault_never_fired");
    goal.rules = Some(Rules::Mpi);
    assert_eq!(simulate(&inert, &goal).unwrap().finish, simulate(&plain, &goal).unwrap().finish);
    goal.rules = Some(Rules::LogGopSim);
    assert!(simulate(&job(2, NetworkModel::Flow), &goal).unwrap_err().to_string().contains("another model"));
}

#[test]
fn a_damaged_schedule_is_refused_or_gets_an_explained_verdict() {
    let texts = [include_str!("goal/22_dag_cpus_nics.goal"), include_str!("goal/21_dag_wildcards.goal")];
    let (mut refused, mut hung) = (0, 0);
    for round in 0..400 {
        let text = mutated(texts[round as usize % 2], round);
        if let Err(error) = Goal::read(text.as_bytes(), "damaged") {
            assert!(error.to_string().starts_with("damaged:"));
            refused += 1;
            continue;
        }
        for outcome in BOTH.map(|model| run_goal(&text, "S=100", model)) {
            assert_eq!(outcome.verdict == Verdict::Completed, outcome.causes.is_empty(), "{text}");
            assert_eq!(outcome.verdict == Verdict::Hang, !outcome.blocked.is_empty(), "{text}");
            hung += usize::from(outcome.verdict == Verdict::Hang);
        }
    }
    assert!(refused > 100 && hung > 0, "{refused} refused, {hung} hung");
}

/// A stream that gives a few bytes at a time, as a pipe may.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let most = buffer.len().min(self.1);
        self.0.read(&mut buffer[..most])
    }
}

#[test]
fn comments_and_lines_may_span_the_pieces_of_a_stream() {
    let text = pair(
        "/*/ calc 1 // \r\n calc 2 * / **/ calc/**/4// /*\r\ncalc 8",
        "/**//**/calc 16 /*\n\n*/ calc 32",
    );
    for step in 1..text.len() {
        let goal = Goal::read(Trickle(text.as_bytes(), step), "x").unwrap();
        assert_eq!(finish_ns(&simulate(&job(2, NetworkModel::LogGp), &goal).unwrap()), [12, 48]);
    }
}

#[test]
fn labels_and_numbers_of_any_length_keep_apart() {
    // A chain over two CPUs takes the sum of its calcs only if each label names its own operation.
    let chain = |count: u64, width: usize| -> String {
        let label = |step: u64| format!("l{step:0width$}");
        let calcs = (0..count).map(|step| format!("{}: calc {step:0width$} cpu {}\n", label(step), step % 2));
        calcs
            .chain((1..count).map(|step| format!("{} requires {}\n", label(step), label(step - 1))))
            .collect()
    };
    for width in [1, 6, 7, 8, 9, 15, 16, 30] {
        let outcome = run_goal(&pair(&chain(2000, width), &chain(100, width)), LOGGOPS, NetworkModel::LogGp);
        assert_eq!(finish_ns(&outcome), [1999 * 1000, 99 * 50]);
    }
}

#[test]
fn a_run_reports_its_progress() {
    for model in BOTH {
        let goal = Goal::read(&include_bytes!("goal/17_incast_16.goal")[..], "incast").unwrap();
        let job = Job { progress: Progress::counting(), ..job(16, model) };
        simulate(&job, &goal).unwrap();
        assert_eq!(job.progress.messages(), 15);
    }
}
