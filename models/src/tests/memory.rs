use collsim_sim_core::{Bytes, Time};

use super::{bytes, collective, job, longest, program};
use crate::{
    Collective, ConnectionKind, ErrorClass, Job, MemoryCause, NetworkModel, Outcome, Workload,
    program::LuaProgram, replay::Goal, simulate,
};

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

fn buffers(job: &Job, workload: &dyn Workload) -> Bytes {
    simulate(job, workload).unwrap().memory.by_cause[MemoryCause::Buffers]
}

#[test]
fn a_program_holds_the_buffer_of_each_message_until_it_has_waited() {
    for (text, peak) in [
        ("for i = 1, 3 do mpi.sendrecv(1 - rank, 100, 1 - rank, 200) end", 300),
        ("for i = 1, 3 do if rank == 0 then mpi.send(1, 100) else mpi.recv(0, 100) end end", 100),
        (
            "local r = {} for i = 1, 3 do r[i] = rank == 0 and mpi.isend(1, 100) or mpi.irecv(0, 9000) end mpi.waitall(r)",
            27_000,
        ),
        ("local r = mpi.isend(1 - rank, 100) mpi.recv(1 - rank, 100) mpi.wait(r) mpi.bcast(0, 150)", 200),
        ("mpi.send(mpi.PROC_NULL, 100)", 0),
    ] {
        let program = LuaProgram::from_text("buffers.lua", text, [].into()).unwrap();
        assert_eq!(buffers(&job(2), &program), Bytes(peak), "{text}");
    }
}

#[test]
fn a_schedule_holds_the_buffers_of_its_open_operations() {
    let text = "num_ranks 2\nrank 0 {\na: send 100b to 1\nb: send 70b to 1\nc: send 50b to 1\nc requires b\n}\n\
                rank 1 {\na: recv 100b from 0\nb: recv 70b from 0\nc: recv 50b from 0\nc requires b\n}";
    let goal = Goal::read(text.as_bytes(), "three").unwrap();
    for model in [NetworkModel::LogGp, NetworkModel::Flow] {
        assert_eq!(buffers(&Job { model, ..job(2) }, &goal), Bytes(170));
    }
}
