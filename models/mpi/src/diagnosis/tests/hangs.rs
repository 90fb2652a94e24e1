//! Tests the causes that the diagnosis gives for programs that hang.

use super::{Op::*, *};
use crate::{Collective::*, Verdict};

const ANY: u32 = Comm::ANY_SOURCE;

#[test]
fn a_cycle_comes_before_its_victims() {
    let outcome = run(&[&[Recv(2, 0)], &[Recv(2, 0)], &[Recv(1, 7)]]);
    assert_eq!(
        told(&outcome.causes),
        [
            "cycle [1-2] a cycle of 2 waits, 1 -> 2 -> 1: rank 1 waits in MPI_Recv (t.lua:1) for rank 2 to send \
          with tag 0; rank 2 waits in MPI_Recv (t.lua:1) for rank 1 to send with tag 7 | let one of these \
          ranks send before it receives, or use MPI_Sendrecv"
        ]
    );
    let rows: Vec<_> = outcome.blocked.iter().map(|row| (row.ranks.to_string(), row.is_cause)).collect();
    assert_eq!(rows, [("1".into(), true), ("2".into(), true), ("0".into(), false)]);
    assert_eq!(outcome.blocked[0].code.as_deref(), Some("t.lua:1: first()"));
    let graph = outcome.wait_graph.unwrap();
    let edges: Vec<_> = graph.edges.iter().map(|edge| (edge.from, edge.to, edge.on_cycle)).collect();
    assert_eq!(edges, [(0, 1, true), (1, 0, true), (2, 1, false)]);
    let dot = graph.to_dot();
    assert!(dot.contains(r#"1 -> 0 [ label = "to send with tag 7" color = red"#), "{dot}");
}

#[test]
fn a_wildcard_of_a_barrier_waits_for_the_rank_that_has_not_come() {
    let mut job = job(4);
    job.force(Barrier, "openmpi:linear".parse().unwrap());
    let program = crate::Program(|world: Comm| async move {
        if world.rank() == 2 {
            world.recv(crate::Span::EMPTY, 3).await;
        }
        world.collective(crate::Problem::barrier(4)).await;
    });
    let causes = crate::simulate(&job, &program).unwrap().causes;
    assert!(causes[0].text.contains("0 -> 2 -> 3 -> 0"), "{causes:?}");
}

#[test]
fn a_collective_on_the_wrong_communicator_is_blamed_on_its_caller() {
    let program = crate::Program(|world: Comm| async move {
        let half = world.split(Some(world.rank() % 2), 0).await.ok().flatten().unwrap();
        let comm = if world.rank() == 2 { &world } else { &half };
        comm.collective(crate::Problem::barrier(comm.size())).await;
    });
    assert_eq!(kinds(&crate::simulate(&job(6), &program).unwrap().causes), ["collective_mismatch [2]"]);
}

#[test]
fn a_send_above_the_eager_limit_names_size_and_limit() {
    let outcome = run_on(&job(6), |rank| vec![Send((rank + 1) % 6, 4041, 0), Recv((rank + 5) % 6, 0)]);
    assert_eq!(
        told(&outcome.causes),
        ["eager_limit [0-5] a cycle of 6 waits, 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 0: rank 0 waits in MPI_Send \
          (t.lua:1) for rank 1 to receive 4041 B with tag 0, and ranks 1-5 likewise wait in MPI_Send. A send \
          of 4041 B is above the eager limit of 4040 B under ob1, so it returns only once it is received. With \
          --transport ucx the limit is 262143 B, and this send would not wait | post the receive first (MPI_Irecv), or use MPI_Sendrecv"]
    );
}

#[test]
fn a_synchronous_send_is_not_blamed_on_its_size() {
    assert_eq!(kinds(&run(&[&[Ssend(1)], &[Ssend(0)]]).causes), ["cycle [0-1]"]);
    assert!(run(&[&[Ssend(0)]]).causes[0].text.starts_with("a cycle of one"));
}

#[test]
fn a_finished_rank_is_the_cause_and_a_node() {
    let outcome = run(&[&[Recv(1, 0)], &[Recv(2, 3)], &[], &[]]);
    assert_eq!(
        told(&outcome.causes),
        [
            "finished [2] rank 2 has reached MPI_Finalize, but rank 1 waits in MPI_Recv (t.lua:1) for rank 2 to \
          send with tag 3 | add the send on rank 2, or check the source and the number of receives"
        ]
    );
    let nodes = outcome.wait_graph.unwrap().nodes;
    assert_eq!((nodes.len(), nodes[0].name(), &*nodes[0].state), (3, "rank 2".into(), "finished"));
}

#[test]
fn a_near_miss_is_named() {
    assert_eq!(
        told(&run(&[&[Send(1, 8, 1)], &[Recv(0, 2)]]).causes),
        [
            "near_miss [0-1] rank 1 waits in MPI_Recv (t.lua:1) for rank 0 to send with tag 2, but a message of \
          8 B from rank 0 has arrived with tag 1 | use one tag on both sides, or receive the message with \
          tag 1 first"
        ]
    );
    assert_eq!(
        told(&run(&[&[Recv(2, 0)], &[Send(0, 8, 0)], &[]]).causes),
        [
            "near_miss [0-1] rank 0 waits in MPI_Recv (t.lua:1) for rank 2 to send with tag 0, but a message of \
          8 B has arrived from rank 1, and rank 2 sends no more | receive from rank 1, or make rank 2 send \
          too; if it did, look for an earlier ANY_SOURCE"
        ]
    );
    let on_a_cycle = run(&[&[Send(1, 8, 1), BARRIER], &[Recv(0, 2), BARRIER]]);
    assert_eq!(kinds(&on_a_cycle.causes), ["near_miss [0-1]", "cycle [0-1]"]);
}

#[test]
fn a_wildcard_that_took_the_message_is_named() {
    let program = Program(|world: Comm| async move {
        if world.rank() == 1 {
            return perform(&world, Send(0, 0, 0)).await;
        }
        let earlier = world.irecv(crate::Span::EMPTY, ANY);
        perform(&world, Recv(1, 0)).await;
        world.wait(earlier).await;
    });
    let outcome = simulate(&job(2), &program).unwrap();
    assert!(
        outcome.causes[0]
            .text
            .ends_with("from rank 1 that fits has gone to an earlier receive with a wildcard")
    );
}

#[test]
fn an_early_message_at_a_victim_is_no_near_miss() {
    let outcome = run(&[&[Recv(1, 2)], &[Send(0, 8, 1), Recv(2, 0)], &[Recv(1, 0)]]);
    assert_eq!(kinds(&outcome.causes), ["cycle [1-2]"]);
}

#[test]
fn a_message_on_another_communicator_is_a_near_miss() {
    let program = Program(|world: Comm| async move {
        match world.rank() {
            0 => perform(&part(&world, 1, &[0, 1]), Send(1, 8, 0)).await,
            _ => perform(&world, Recv(0, 0)).await,
        }
    });
    let outcome = simulate(&job(2), &program).unwrap();
    assert!(outcome.causes[0].text.ends_with("has arrived with that tag on another communicator"));
}

#[test]
fn an_or_wait_is_a_deadlock_only_without_a_way_out() {
    let way_out = run(&[&[Recv(ANY, 0)], &[Recv(0, 0)], &[Recv(3, 0)], &[Recv(2, 0)]]);
    assert_eq!(kinds(&way_out.causes), ["cycle [2-3]"]);
    let closed = run(&[&[Recv(ANY, 0)], &[Recv(0, 0)], &[]]);
    assert_eq!(kinds(&closed.causes), ["cycle [0-1]"]);
    assert!(
        closed.causes[0].text.contains("rank 0 waits in MPI_Recv (t.lua:1) for any of ranks 1-2 to send")
    );
    assert!(closed.blocked[0].waits_for_any && closed.wait_graph.unwrap().to_dot().contains("dashed"));
    let nobody_left = run(&[&[Recv(ANY, 0), Recv(ANY, 0)], &[Send(0, 8, 0)], &[]]);
    assert_eq!(kinds(&nobody_left.causes), ["finished [1-2]"]);
    let one_alive = run(&[&[RecvEither(1, 2)], &[], &[Recv(3, 0)], &[]]);
    assert_eq!(kinds(&one_alive.causes), ["finished [3]"]);
}

#[test]
fn a_wildcard_waits_only_for_its_communicator() {
    let program = Program(|world: Comm| async move {
        if world.rank() == 1 {
            let pair = part(&world, 1, &[1, 3]);
            crate::Instances::introduce(&pair);
            perform(&pair, Recv(ANY, 0)).await;
        }
    });
    assert_eq!(kinds(&simulate(&job(4), &program).unwrap().causes), ["finished [3]"]);
}

#[test]
fn a_skipped_collective_shows_algorithm_and_step() {
    let outcome = run(&[&[BARRIER], &[BARRIER], &[], &[BARRIER]]);
    assert_eq!(
        told(&outcome.causes),
        ["skipped_collective [2] rank 2 reached MPI_Finalize without calling MPI_Barrier (t.lua:1), \
          collective 1 on MPI_COMM_WORLD, which ranks 0-1,3 called | call MPI_Barrier on rank 2 too: every \
          rank of a communicator must, on every path"]
    );
    let rows: Vec<_> = (outcome.blocked.iter())
        .map(|row| format!("{} {} {}", row.ranks, row.waits_for, row.progress().unwrap()))
        .collect();
    assert_eq!(rows, ["0,3 2 dissemination, steps 1 to 2", "1 3 dissemination, step 2"]);
}

#[test]
fn a_wait_for_a_nonblocking_collective_leads_to_its_peers() {
    let outcome = run(&[&[Ibarrier], &[]]);
    assert!(outcome.causes[0].text.contains("without calling MPI_Ibarrier"));
    assert_eq!((outcome.blocked[0].call, outcome.blocked[0].waits_for.to_string()), ("MPI_Wait", "1".into()));
}

#[test]
fn the_odd_rank_of_a_mismatch_is_blamed() {
    assert_eq!(
        told(&run(&[&[BARRIER], &[Join(Allreduce, 0, 8), BARRIER], &[BARRIER]]).causes),
        ["collective_mismatch [1] the ranks disagree on collective 1 on MPI_COMM_WORLD: rank 1 calls \
          MPI_Allreduce (t.lua:1); ranks 0,2 call MPI_Barrier (t.lua:1) | call the same collectives in the \
          same order on all ranks of a communicator"]
    );
    assert_eq!(
        told(&run(&[&[Join(Gather, 0, 8)], &[Join(Gather, 1, 8)]]).causes),
        [
            "root_mismatch [0-1] the ranks disagree on the root of MPI_Gather, collective 1 on MPI_COMM_WORLD: \
          rank 0 passes root 0 (t.lua:1); rank 1 passes root 1 (t.lua:1) | pass the same root on all ranks"
        ]
    );
}

#[test]
fn unequal_counts_explain_a_truncation() {
    let outcome = run(&[&[Join(Bcast, 0, 1024)], &[Join(Bcast, 0, 8)]]);
    assert_eq!(outcome.verdict, Verdict::Abort);
    assert!(outcome.causes[0].text.ends_with("rank 0 passes 1024 B (t.lua:1); rank 1 passes 8 B (t.lua:1)"));
}

#[test]
fn collectives_on_overlapping_communicators_form_a_cycle() {
    let program = Program(|world: Comm| async move {
        let (me, next, last) = (world.rank(), world.ahead(1), world.behind(1));
        perform(&part(&world, me + 1, &[me, next]), BARRIER).await;
        perform(&part(&world, last + 1, &[last, me]), BARRIER).await;
    });
    let outcome = simulate(&job(3), &program).unwrap();
    assert_eq!(kinds(&outcome.causes), ["cycle [0-2]"]);
    assert!(outcome.causes[0].fix.as_ref().unwrap().contains("overlapping communicators in one order"));
}

#[test]
fn a_wait_for_nothing_is_still_reported() {
    let outcome = simulate(&job(1), &Program(|_| std::future::pending())).unwrap();
    assert_eq!(
        outcome.causes[0].text,
        "rank 0 waits in a call, and nothing that could end the wait is on its way"
    );
}
