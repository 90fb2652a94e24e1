//! Tests the times and the matching of sends and receives.

use collsim_network::NetworkModel;
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Collective, ErrorClass, Rank};

use super::{bytes, collective, ideal_job, job, longest, program};
use crate::{Comm, Job, Verdict};

fn one_message(job: &Job, len: u64) -> Time {
    longest(&program(job, |comm| async move {
        if comm.rank() == 0 {
            comm.send(bytes(len), 1).await
        } else {
            comm.recv(bytes(len), 0).await
        };
    }))
}

#[test]
fn one_message_takes_what_loggp_says() {
    for &model in &[NetworkModel::LogGp, NetworkModel::Flow] {
        let job = Job { model, ..ideal_job(2) };
        assert_eq!(one_message(&job, 1000), Time::from_ns(100 + 1000 + 1000 + 100));
        // The request, its answer, the bytes and their latency.
        let rendezvous = Time::from_ns(100 + 1000 + 200 + 1000 + 50_000 + 1000 + 100);
        assert!(one_message(&job, 50_000).as_ps().abs_diff(rendezvous.as_ps()) <= 2, "{model}");
    }
}

#[test]
fn messages_never_overtake_under_jitter_or_whatever_their_sizes() {
    for ranks_per_node in [1, 2] {
        let mut job = Job { ranks_per_node: Some(ranks_per_node), ..job(2) };
        job.noise.push("Jitter(up_to: \"50us\")".parse().unwrap());
        let size = |number: u64| [100_000, 8, 6000, 0][number as usize % 4] + number;
        let outcome = program(&job, |comm| async move {
            if comm.rank() == 0 {
                return comm.wait_all((0..200).map(|number| comm.isend(bytes(size(number)), 1))).await;
            }
            for number in 0..200 {
                assert_eq!(comm.recv(bytes(200_000), 0).await.bytes, Bytes(size(number)));
            }
        });
        assert_eq!(outcome.verdict, Verdict::Completed);
    }
}

#[test]
fn wildcards_take_the_earliest_message_and_tags_select() {
    let outcome = program(&job(4), |comm| async move {
        if comm.rank() > 0 {
            comm.compute(Time::from_us(40 - 10 * u64::from(comm.rank()))).await;
            comm.with_tag(comm.rank() as i32).send(bytes(8), 0).await;
            return;
        }
        assert_eq!(comm.with_tag(2).recv(bytes(8), Comm::ANY_SOURCE).await.source, Rank(2));
        for source in [3, 1] {
            let status = comm.with_tag(Comm::ANY_TAG).recv(bytes(8), Comm::ANY_SOURCE).await;
            assert_eq!((status.source, status.tag), (Rank(source), source as i32));
        }
    });
    assert_eq!(outcome.verdict, Verdict::Completed);
}

#[test]
fn only_an_eager_send_returns_before_a_late_receive() {
    for (len, synchronous, waits) in [(1000, false, false), (1000, true, true), (1001, false, true)] {
        let outcome = program(&ideal_job(2), |comm| async move {
            if comm.rank() == 1 {
                comm.compute(Time::from_ms(1)).await;
                comm.recv(bytes(len), 0).await;
            } else if synchronous {
                comm.ssend(bytes(len), 1).await;
            } else {
                comm.send(bytes(len), 1).await;
            }
        });
        assert_eq!(outcome.time.unwrap().min > Time::from_ms(1), waits, "{len} {synchronous}");
    }
}

#[test]
fn a_rendezvous_makes_no_progress_while_its_receiver_computes() {
    let outcome = program(&ideal_job(2), |comm| async move {
        if comm.rank() == 0 {
            comm.send(bytes(1_000_000), 1).await;
            return;
        }
        let request = comm.irecv(bytes(1_000_000), 0);
        comm.compute(Time::from_ms(5)).await;
        comm.wait(request).await;
    });
    assert!(longest(&outcome) > Time::from_ms(6));
}

#[test]
fn a_long_message_is_truncated_and_a_missing_rank_refused() {
    for (to, len, class) in [(1, 9, ErrorClass::TRUNCATE), (2, 8, ErrorClass::RANK)] {
        let outcome = program(&job(2), |comm| async move {
            if comm.rank() == 0 {
                comm.send(bytes(len), to).await
            } else {
                comm.recv(bytes(8), 0).await
            };
        });
        assert_eq!(outcome.error.unwrap().class, class);
    }
}

#[test]
fn the_ranks_of_a_node_share_its_nic_and_its_rails_add_up() {
    for model in [NetworkModel::LogGp, NetworkModel::Flow] {
        let across = |rails: u32| {
            let mut job = Job { ranks_per_node: Some(4), model, ..ideal_job(8) };
            job.fabric.link.rails = rails;
            let outcome = program(&job, |comm| async move {
                let peer = comm.rank() ^ 4;
                comm.sendrecv(bytes(1_000_000), peer, bytes(1_000_000), peer).await;
            });
            longest(&outcome).as_secs_f64() * 1e3
        };
        assert!((4.0..4.05).contains(&across(1)) && (2.0..2.05).contains(&across(2)), "{model}");
    }
}

#[test]
fn an_eager_message_costs_one_event() {
    let outcome = collective(job(256), Collective::Barrier, "dissemination", 0);
    assert_eq!((outcome.messages, outcome.events), (256 * 8, 256 * 8));
}
