//! Algorithms that give the right result in a simulation, and break MPI's rules on buffers.

use std::sync::Arc;

use collsim_network::NetworkModel;
use collsim_payloads::Span;
use collsim_sim_core::Bytes;
use collsim_spec::{Collective, Library};

use super::{Broken, assert_caught, fails_in_place, job, ring, run};
use crate::{Benchmark, Call, Job, Problem, Verdict, simulate, try_algorithm};

#[test]
fn the_send_buffer_may_be_written_only_in_place() {
    let summing_in_send = || {
        Broken(|call| {
            Box::pin(async move {
                let (comm, other) = (&call.comm, call.comm.scratch(call.size()));
                comm.sendrecv(call.send, comm.ahead(1), *other, comm.ahead(1)).await;
                comm.reduce(*other, call.send).await;
                comm.copy(call.send, call.recv).await;
            })
        })
    };
    assert_caught(
        &run(Collective::Allreduce, 2, summing_in_send()),
        "send_buffer_written",
        "rank 0 writes to",
    );
    let mut in_place = Benchmark::even(Collective::Allreduce, 2, Bytes(8));
    in_place.problem.in_place = true;
    let outcome = simulate(&super::job_with(Collective::Allreduce, 2, summing_in_send()), &in_place).unwrap();
    assert_eq!(outcome.verdict, Verdict::Completed);

    let receiving_in_send = Broken(|call| {
        Box::pin(async move {
            ring(call, call.ranks() - 1, 0).await;
            let (comm, me) = (&call.comm, call.comm.rank());
            comm.sendrecv(call.recv_block(me), me, *comm.view([call.send]), me).await;
        })
    });
    assert_caught(&run(Collective::Allgather, 3, receiving_in_send), "send_buffer_written", "receives into");
}

/// An allgather on two ranks through scratch, with `meanwhile` between its sends and its waits.
async fn trade(call: &Call, meanwhile: impl AsyncFn(Span, Span)) {
    let (comm, out) = (&call.comm, call.comm.scratch(call.size()));
    comm.copy(call.send, *out).await;
    let into = call.recv_block(comm.ahead(1));
    let requests = [comm.irecv(into, comm.ahead(1)), comm.isend(*out, comm.ahead(1))];
    meanwhile(*out, into).await;
    comm.wait_all(requests).await;
    comm.copy(call.send, call.recv_block(comm.rank())).await;
}

#[test]
fn an_open_request_keeps_its_buffer() {
    let run = |algorithm| run(Collective::Allgather, 2, algorithm);
    let reading = Broken(|call| {
        Box::pin(trade(call, async |out, _| call.comm.copy(out, call.recv_block(call.comm.rank())).await))
    });
    assert_eq!(run(reading).verdict, Verdict::Completed);
    let overwriting =
        Broken(|call| Box::pin(trade(call, async |out, _| call.comm.copy(call.send, out).await)));
    assert_caught(&run(overwriting), "buffer_in_use", "writes to bytes that its open send to rank 1");
    let peeking = Broken(|call| {
        Box::pin(trade(call, async |_, into| call.comm.copy(into, *call.comm.scratch(into.len())).await))
    });
    assert_caught(&run(peeking), "buffer_in_use", "reads bytes that its open receive from rank 1");
    let replacing = Broken(|call| {
        Box::pin(async move {
            let (comm, peer) = (&call.comm, call.comm.ahead(1));
            comm.copy(call.send, call.recv_block(0)).await;
            comm.copy(call.send, call.recv_block(1)).await;
            comm.sendrecv(call.recv_block(peer), peer, call.recv_block(peer), peer).await;
        })
    });
    assert_caught(&run(replacing), "buffer_in_use", "sends bytes that its open receive");
    let leaving = Broken(|call| {
        Box::pin(async move {
            let (comm, peer) = (&call.comm, call.comm.ahead(1));
            let _never_waited = comm.isend(call.send, peer);
            comm.recv(call.recv_block(peer), peer).await;
            comm.copy(call.send, call.recv_block(comm.rank())).await;
        })
    });
    assert_caught(&run(leaving), "buffer_in_use", "returns or frees bytes that its open send");
}

/// A ring in which the ranks that `sends_first` picks do so, and the others receive first.
async fn blocking_ring(call: &Call, sends_first: fn(u32) -> bool) {
    let comm = &call.comm;
    comm.copy(call.send, call.recv_block(comm.rank())).await;
    for step in 0..comm.size() - 1 {
        for sends in [true, false].map(|first| first == sends_first(comm.rank())) {
            match sends {
                true => comm.send(call.recv_block(comm.behind(step)), comm.ahead(1)).await,
                false => comm.recv(call.recv_block(comm.behind(step + 1)), comm.behind(1)).await,
            };
        }
    }
}

#[test]
fn an_algorithm_that_needs_buffering_hangs() {
    let hasty = || Broken(|call| Box::pin(blocking_ring(call, |_| true)));
    let outcome = run(Collective::Allgather, 5, hasty());
    assert_eq!((outcome.verdict, outcome.causes[0].kind), (Verdict::Hang, "eager_dependent"));
    let text = try_algorithm(Collective::Allgather, hasty()).unwrap_err().to_string();
    assert!(text.starts_with("allgather fails with --ranks 2 --size 1: hang"), "{text}");
    let threaded = Job { threads: 2, ..super::job_with(Collective::Allgather, 16, hasty()) };
    assert_eq!(super::collective(threaded, Collective::Allgather, "broken", 8).verdict, Verdict::Hang);

    let careful = Broken(|call| Box::pin(blocking_ring(call, |rank| rank % 2 == 0)));
    assert_eq!(run(Collective::Allgather, 5, careful).verdict, Verdict::Completed);
}

#[test]
fn exchanges_whose_steps_do_not_pair_up_need_buffering() {
    let crossed = Broken(|call| {
        Box::pin(async move {
            let comm = &call.comm;
            comm.copy(call.send, call.recv_block(comm.rank())).await;
            let late = comm.isend(call.send, comm.ahead(2));
            let from = |distance| (call.recv_block(comm.behind(distance)), comm.behind(distance));
            comm.sendrecv(call.send, comm.ahead(1), from(2).0, from(2).1).await;
            comm.recv(from(1).0, from(1).1).await;
            comm.wait(late).await;
        })
    });
    assert_eq!(run(Collective::Allgather, 3, crossed).causes[0].kind, "eager_dependent");
}

#[test]
fn the_built_in_algorithms_keep_these_rules() {
    let (mut plain, mut failures) = (job(1), Vec::new());
    Arc::make_mut(&mut plain.registry).disown();
    for entry in plain.registry.entries() {
        let collective = entry.collective();
        let library = if entry.name().starts_with("mpich") { Library::Mpich40 } else { Library::OpenMpi41 };
        let mut job = Job { library, model: NetworkModel::LogGp, ranks_per_node: Some(3), ..plain.clone() };
        job.force(collective, entry.name().parse().unwrap());
        let cases = [2, 3, 6, 8, 11].into_iter().flat_map(|ranks| [(ranks, false), (ranks, true)]);
        let failure = cases.filter_map(|(ranks, in_place)| {
            let call = Benchmark::even(collective, ranks, Bytes(200)).problem;
            let root = if collective.has_root() { ranks / 3 } else { 0 };
            let in_place = in_place && !fails_in_place(collective, entry.name());
            let benchmark = Benchmark::new(Problem { in_place, root, ..call });
            let cause =
                simulate(&Job { ranks, ..job.clone() }, &benchmark).ok()?.causes.into_iter().next()?;
            Some(format!("{collective} {} on {ranks}, in place {in_place}: {}", entry.name(), cause.text))
        });
        failures.extend(failure.take(1));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
