//! Tests the memory accounting of simulated ranks.

use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Collective, ConnectionKind, ErrorClass, MemoryCause};

use super::{bytes, collective, job, longest, program};
use crate::{Job, Outcome};

fn flood(job: &Job) -> Outcome {
    program(job, |comm| async move {
        comm.compute(Time::from_ms(if comm.rank() == 0 { 1000 } else { 0 })).await;
        for _ in 0..500 {
            if comm.rank() == 0 {
                comm.recv(bytes(1024), 1).await
            } else {
                comm.send(bytes(1024), 0).await
            };
        }
    })
}

#[test]
fn connections_follow_the_peers_and_the_transport() {
    let held = |connections, algorithm| {
        collective(Job { connections, ..job(20) }, Collective::Allgather, algorithm, 8).memory.by_cause
            [MemoryCause::Connections]
    };
    let fabric = job(1).fabric.connections;
    assert_eq!(held(ConnectionKind::Auto, "ring"), fabric.per_rank + fabric.per_peer * 2);
    assert_eq!(held(ConnectionKind::Connected, "hypercube"), fabric.per_rank + fabric.per_peer * 19);
    assert_eq!(
        held(ConnectionKind::Connectionless, "hypercube"),
        fabric.per_rank + fabric.per_connectionless_peer * 19
    );
}

#[test]
fn a_cold_job_pays_for_each_new_peer_once() {
    let ring = |cold| longest(&collective(Job { cold, ..job(8) }, Collective::Allgather, "ring", 8));
    assert_eq!(ring(true) - ring(false), job(1).fabric.connections.setup);
}

#[test]
fn the_history_of_a_flood_reaches_its_peak_and_drains() {
    let mut job = job(2);
    job.detail.memory = true;
    let memory = flood(&job).memory;
    assert!(memory.by_cause[MemoryCause::Unexpected] > Bytes::kib(500));
    assert_eq!(
        memory.rank_history.iter().map(|sample| sample.by_cause.total()).max(),
        Some(memory.peak_rank)
    );
    assert_eq!(memory.node_history.last().unwrap().by_cause[MemoryCause::Unexpected], Bytes::ZERO);
}

#[test]
fn a_node_that_runs_out_names_the_largest_cause() {
    let outcome = flood(&Job { node_memory: Some(Bytes::kib(400)), ranks_per_node: Some(2), ..job(2) });
    assert_eq!(outcome.error.unwrap().class, ErrorClass::NO_MEM);
    assert!(outcome.causes[0].text.contains("is unexpected"), "{:?}", outcome.causes);
}

#[test]
fn every_rank_of_a_job_on_several_nodes_holds_its_transport() {
    let per_rank = job(1).fabric.connections.per_rank;
    let idle = |ranks| program(&Job { ranks_per_node: Some(4), ..job(ranks) }, |_| async {}).memory.peak_node;
    assert_eq!((idle(4), idle(8)), (Bytes::ZERO, per_rank * 4));
    let cramped = Job { node_memory: Some(per_rank * 3), ranks_per_node: Some(4), ..job(8) };
    assert_eq!(program(&cramped, |_| async {}).error.unwrap().call, "MPI_Init");
}
