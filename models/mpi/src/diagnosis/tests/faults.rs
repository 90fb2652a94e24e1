//! Tests that the diagnosis names a fault as the cause of the hang that follows from it.

use super::{Op::*, *};
use crate::Collective::*;

fn under(fault: &str, ranks: u32, program: impl Fn(u32) -> Vec<Op> + std::marker::Send + Sync) -> Outcome {
    let mut job = job(ranks);
    (job.ranks_per_node, job.faults) = (None, vec![fault.parse().unwrap()]);
    run_on(&job, program)
}

#[test]
fn a_crash_explains_all_who_wait_for_it() {
    let outcome = under(r#"CrashRank(ranks: "1", at: "100ns", mode: Silent)"#, 3, |_| vec![BARRIER]);
    assert_eq!(
        told(&outcome.causes),
        [
            "crash [1] rank 1 crashed at 100 ns in MPI_Barrier (t.lua:1), and nothing tells the others | have the \
          launcher end the job when a rank dies, and restart from a checkpoint"
        ]
    );
    assert!(outcome.blocked.iter().all(|row| !row.ranks.contains(1)));
}

#[test]
fn a_lost_message_is_the_cause_and_not_the_cycle_that_follows() {
    let ping =
        |rank| if rank == 0 { vec![Send(1, 8, 5), Recv(1, 0)] } else { vec![Recv(0, 5), Send(0, 8, 0)] };
    assert_eq!(
        told(&under("LoseMessage(from: 0)", 2, ping).causes),
        [
            "lost_message [0-1] a message of 8 B with tag 5 from rank 0 to rank 1 never arrived: a LoseMessage \
          fault dropped it. Rank 1 waits for it in MPI_Recv (t.lua:1) | MPI sends nothing twice: repair the \
          transport, or use an algorithm without this message"
        ]
    );
}

#[test]
fn a_dead_link_is_named_for_a_large_message_too() {
    let large = |rank| vec![if rank == 0 { Send(1, 1 << 20, 0) } else { Recv(0, 0) }];
    for at in ["0ns", "10us"] {
        let outcome = under(&format!(r#"LinkDown(from: "host1", mode: Silent, at: "{at}")"#), 2, large);
        assert_eq!(kinds(&outcome.causes), ["lost_message [0-1]"]);
        assert!(outcome.causes[0].text.contains("host1"), "{}", outcome.causes[0].text);
    }
}

#[test]
fn a_rank_that_waits_for_a_resource_is_blocked() {
    let outcome = under("CapRequests(most: 0, when_full: Wait)", 2, |_| vec![BARRIER]);
    assert!(outcome.causes[0].text.starts_with("on rank 0 all 0 requests"), "{:?}", outcome.causes);
    assert_eq!((outcome.blocked[0].ranks.len(), outcome.blocked[0].call), (2, "MPI_Barrier"));
}

#[test]
fn unlike_algorithms_are_named_before_their_cycle() {
    let outcome =
        under(r#"UseAlgorithm(ranks: "1-6", algorithm: "recursive_doubling")"#, 7, |_| vec![BARRIER]);
    assert_eq!(kinds(&outcome.causes), ["algorithm_mismatch [0]", "cycle [0,2,6]"]);
    assert_eq!(
        outcome.causes[0].text,
        "the ranks disagree on the algorithm of MPI_Barrier, collective 1 on MPI_COMM_WORLD: rank 0 runs \
         dissemination (t.lua:1); ranks 1-6 run recursive_doubling (t.lua:1)"
    );
}

#[test]
fn a_wrong_communicator_or_tag_in_a_collective_is_named() {
    let elsewhere = under(r#"WrongCommunicator(ranks: "2")"#, 4, |_| vec![Join(Allreduce, 0, 8)]);
    assert!(elsewhere.causes[0].text.contains("rank 2 calls MPI_Allreduce on another communicator"));
    let mistagged = under(r#"WrongTag(ranks: "2", tag: 99)"#, 4, |_| vec![BARRIER]);
    assert!(
        mistagged.causes[0].text.contains("from rank 2 has arrived with tag 99"),
        "{:?}",
        mistagged.causes
    );
}
