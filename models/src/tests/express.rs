//! The transport's short cut against its general way, which a run takes when it records its traffic.

use std::collections::BTreeMap;

use collsim_sim_core::{Bytes, Time, random::Stream};

use super::{Dice, Plainly, job};
use crate::{
    Benchmark, Collective, Comm, Job, NetworkModel, Outcome, Problem, Program, Span, Status, Verdict,
    Workload, estimate, simulate,
};

fn both_ways(job: &Job, workload: &dyn Workload) -> [Outcome; 2] {
    [false, true].map(|traffic| {
        let mut job = job.clone();
        (job.detail.ranks, job.detail.traffic) = (true, traffic);
        Outcome { traffic: None, ..simulate(&job, workload).unwrap() }
    })
}

#[test]
fn each_algorithm_has_one_outcome_both_ways() {
    let registry = job(1).registry;
    for (number, entry) in registry.entries().iter().enumerate() {
        let (collective, mut compared) = (entry.collective(), 0);
        for (ranks, size) in [(13, 8), (13, 1024), (8, 8), (8, 8000), (2, 64)] {
            let model = [NetworkModel::LogGp, NetworkModel::Flow][number % 2];
            let mut job = Job { ranks_per_node: Some(1 + number as u32 % 3 / 2), model, ..job(ranks) };
            job.force(collective, entry.name().parse().unwrap());
            if number % 5 == 0 {
                job.noise.push("Periodic(every: \"3us\", length: \"1us\")".parse().unwrap());
            }
            let size = Bytes(if collective == Collective::Barrier { 0 } else { size });
            let benchmark = Benchmark { iterations: Some(1), ..Benchmark::even(collective, ranks, size) };
            if estimate(&job, &benchmark).is_ok() {
                let [express, general] = both_ways(&job, &benchmark);
                assert_eq!(express, general, "{collective} by {} of {size} on {ranks}", entry.name());
                compared += 1;
            }
        }
        assert!(compared > 0, "{collective} by {} never ran", entry.name());
    }
}

#[test]
fn a_status_and_a_truncation_are_the_same_both_ways() {
    for (room, verdict) in [(100, Verdict::Completed), (10, Verdict::Abort)] {
        let program = Program(move |comm: Comm| async move {
            // The second round finds its size among the quotes.
            for room in [100, room] {
                let (send, recv) = (Span::untracked(Bytes(24)), Span::untracked(Bytes(room)));
                let status = comm.with_tag(7).sendrecv(send, comm.ahead(1), recv, comm.behind(1)).await;
                assert_eq!((status.source.0, status.tag, status.bytes), (comm.behind(1), 7, Bytes(24)));
            }
        });
        let [express, general] = both_ways(&job(3), &program);
        assert_eq!(express.verdict, verdict);
        assert_eq!(express, general);
    }
}

#[test]
fn a_hang_names_the_older_of_two_requests_both_ways() {
    let program = Program(|comm: Comm| async move {
        comm.collective(Problem::barrier(2)).await;
        let large = Span::untracked(Bytes::mib(1));
        if comm.rank() == 1 {
            comm.sendrecv(large, 0, large, 0).await;
        }
    });
    let [express, general] = both_ways(&Job { ranks_per_node: Some(1), ..job(2) }, &program);
    assert!(general.causes[0].text.contains("for rank 0 to send"), "{:?}", general.causes);
    assert_eq!(express, general);
}

/// Sends `distance` ahead and receives from as far behind, in one of many manners.
async fn shift(comm: Comm, span: Span, distance: u32, manner: usize) -> Status {
    let (to, from) = (comm.ahead(distance), comm.behind(distance));
    match manner {
        0 => comm.sendrecv(span, to, span, Comm::ANY_SOURCE).await,
        1 => {
            let request = comm.irecv(span, from);
            comm.send(span, to).await;
            comm.wait(request).await
        }
        2 => {
            let awaited_late = comm.recv(span, from);
            comm.ssend(span, to).await;
            comm.compute(Time::from_us(3)).await;
            awaited_late.await
        }
        3 => {
            let beside = comm.clone();
            let request = comm.spawn(async move {
                beside.recv(span, from).await;
            });
            comm.send(span, to).await;
            comm.collective(Problem::barrier(comm.size())).await;
            comm.wait(request).await
        }
        4 => {
            let request = comm.isend(span, to);
            comm.probe(from).await;
            let status = comm.recv(span, from).await;
            comm.wait(request).await;
            status
        }
        5 => comm.recv(span, from).await,
        6 => {
            drop(comm.recv(span, from));
            comm.send(span, to).await
        }
        7..=11 => {
            comm.send(span, to).await;
            comm.recv(span, from).await
        }
        _ => comm.sendrecv(span, to, span, from).await,
    }
}

#[test]
fn random_programs_end_and_hang_alike_both_ways() {
    let mut verdicts = BTreeMap::<String, u32>::new();
    for seed in 0..600 {
        let program = Program(move |comm: Comm| async move {
            let mut common = Dice(Stream::new(seed, "rounds"), 0);
            let mut own = Dice(Stream::new(seed, "manners"), u64::from(comm.rank()) << 32);
            let mut digest = 0;
            for _ in 0..6 {
                let span = Span::untracked(Bytes(common.pick(&[0, 8, 8, 8, 8, 900, 900, 70_000])));
                let (distance, tag) = (common.pick(&[1, 1, 2, 3]), common.pick(&[0, 0, 1]));
                let manner = if common.below(6) == 0 { own.below(30) } else { common.below(30) };
                if own.below(4) == 0 {
                    comm.compute(Time::from_ns(own.pick(&[10, 900, 4000]))).await;
                }
                let Status { source, tag, bytes, .. } =
                    shift(comm.with_tag(tag), span, distance, manner).await;
                digest = 7 * digest + u64::from(source.0) + tag as u64 + bytes.0;
            }
            comm.report_time(Time::from_ps(digest));
        });
        let job = Job { ranks_per_node: Some(1 + seed as u32 % 4 / 3), ..job(4 + seed as u32 % 3) };
        let [express, general] = both_ways(&job, &program);
        assert_eq!(express, general, "seed {seed}");
        *verdicts.entry(format!("{:?}", express.verdict)).or_default() += 1;
    }
    assert!(verdicts.values().filter(|&&runs| runs > 50).count() >= 2, "{verdicts:?}");
}

/// Windows of thousands of events, few enough for the ranks that their state is prefetched.
#[test]
fn a_large_broadcast_has_one_outcome_both_ways() {
    const RANKS: u32 = 1 << 16;
    let mut job = Job { model: NetworkModel::LogGp, ..job(RANKS) };
    job.force(Collective::Bcast, "binomial".parse().unwrap());
    let benchmark = Benchmark::even(Collective::Bcast, RANKS, Bytes(8));
    let [express, general] = both_ways(&job, &Plainly(&benchmark));
    assert_eq!((express.verdict, express.messages), (Verdict::Completed, u64::from(RANKS - 1)));
    assert!(express == general);
    assert!(both_ways(&job, &benchmark) == [express, general]);
}
