//! Tests the costs that a ping-pong does not show, each against its closed form.

use collsim_sim_core::{Bytes, Rate, Time};
use collsim_spec::{Collective, ConnectionKind, Library, Transport, fabric::Software};

use super::{bytes, collective, ideal_job, job, longest, nodes::assert_near, program};
use crate::{Comm, Job, Verdict};

const MEBIBYTE: Bytes = Bytes::mib(1);
const BYTE_A_NANOSECOND: Option<Rate> = Some(Rate::from_bytes_per_sec(1_000_000_000));

/// The time that `change` adds to a run on an ideal machine.
fn added(ranks: u32, change: impl Fn(&mut Software), run: impl Fn(Job) -> Time) -> Time {
    let mut changed = ideal_job(ranks);
    change(&mut changed.fabric.software);
    run(changed) - run(ideal_job(ranks))
}

#[test]
fn each_step_that_builds_datatypes_pays_for_them_and_their_blocks() {
    let cost = |kind, algorithm| {
        let change = |software: &mut Software| {
            (software.datatype, software.datatype_block) = (Time::from_ns(1000), Time::from_ns(10));
        };
        added(8, change, |job| longest(&collective(job, kind, algorithm, 8))).as_ns_f64()
    };
    assert_eq!(cost(Collective::Allgather, "openmpi:neighbor"), 0.0);
    assert_eq!(cost(Collective::Allgatherv, "openmpi:neighbor"), 3.0 * 2.0 * 1020.0);
    assert_eq!(cost(Collective::Allgatherv, "openmpi:bruck"), 2.0 * (1010.0 + 1020.0 + 1040.0));
    assert_eq!(cost(Collective::Alltoall, "openmpi:modified_bruck"), 3.0 * 1040.0);
}

/// Open MPI 4.1.4 shows these page faults in reduce, reduce_scatter and allreduce.
#[test]
fn scratch_costs_its_pages_once_if_malloc_gives_them_back() {
    let paging = |block: Bytes, count| {
        let fill = move |comm: Comm| async move {
            let scratch = comm.scratch_blocks(block, count);
            comm.copy(bytes(block.0), *scratch).await;
            comm.copy(bytes(block.0), *scratch).await;
        };
        added(1, |software| software.page_rate = BYTE_A_NANOSECOND, |job| longest(&program(&job, fill)))
    };
    assert_eq!(paging(MEBIBYTE, 1), Time::ZERO);
    assert_eq!(paging(Bytes::kib(64), 2), Time::ZERO);
    assert_eq!(paging(MEBIBYTE, 2), Time::from_ns(MEBIBYTE.0));
    assert_eq!(paging(MEBIBYTE * 32, 1), Time::from_ns(MEBIBYTE.0 * 32));
}

#[test]
fn neighbouring_parts_of_fresh_scratch_are_registered_again_together() {
    let change = |software: &mut Software| {
        (software.registration, software.registration_rate) = (Time::from_us(50), BYTE_A_NANOSECOND);
    };
    let send_parts = |comm: Comm| async move {
        let scratch = comm.scratch(MEBIBYTE * 32);
        for part in [0, 1, 2, 1] {
            match comm.rank() {
                0 => comm.send(scratch.slice(MEBIBYTE * part, MEBIBYTE), 1).await,
                _ => comm.recv(bytes(MEBIBYTE.0), 0).await,
            };
        }
    };
    let expected = Time::from_us(3 * 50) + Time::from_ns(MEBIBYTE.0 * (1 + 2 + 3));
    assert_near(added(2, change, |job| longest(&program(&job, send_parts))), expected);
}

#[test]
fn a_wait_for_any_request_pays_for_all_that_are_open() {
    let drain = |comm: Comm| async move {
        if comm.rank() == 0 {
            return comm.wait_all((0..10).map(|_| comm.isend(bytes(8), 1))).await;
        }
        let mut open: Vec<_> = (0..10).map(|_| comm.irecv(bytes(8), 0)).collect();
        comm.compute(Time::from_us(100)).await;
        while comm.wait_any(&mut open).await.is_some() {}
    };
    let time =
        added(2, |software| software.request_scan = Time::from_ns(4), |job| longest(&program(&job, drain)));
    assert_eq!(time, Time::from_ns(4 * 10 * 11 / 2));
}

#[test]
fn a_match_pays_for_the_entries_before_it_where_the_library_keeps_a_list() {
    const TAGS: i32 = 400;
    let searching = |job: Job| {
        let time = |reversed: bool| {
            longest(&program(&job, move |comm: Comm| async move {
                if comm.rank() == 0 {
                    let tags = (0..TAGS).map(|tag| if reversed { TAGS - 1 - tag } else { tag });
                    return comm.wait_all(tags.map(|tag| comm.with_tag(tag).isend(bytes(8), 1))).await;
                }
                let open: Vec<_> = (0..TAGS).map(|tag| comm.with_tag(tag).irecv(bytes(8), 0)).collect();
                comm.compute(Time::from_ms(1)).await;
                comm.wait_all(open).await;
            }))
        };
        time(true) - time(false)
    };
    let all_pairs = Library::default().profile().search_step * (400 * 399 / 2);
    let mpich = |ranks| Job { library: Library::Mpich40, ranks_per_node: Some(ranks), ..job(2) };
    assert_near(searching(Job { transport: Transport::Ob1, ..job(2) }), all_pairs);
    assert_near(searching(mpich(2)), all_pairs);
    assert_eq!([searching(job(2)), searching(mpich(1))], [Time::ZERO; 2]);
}

#[test]
fn without_connections_a_burst_reaches_as_many_peers_in_a_round_trip_as_there_are_initiators() {
    let burst = |connections| {
        let mut job = Job { connections, ..ideal_job(401) };
        job.fabric.software.initiators = 8;
        longest(&collective(job, Collective::Bcast, "linear", 8))
    };
    assert_near(burst(ConnectionKind::Connected), Time::from_ns(400 * 100 + 1100));
    assert_near(burst(ConnectionKind::Connectionless), Time::from_ns(400 / 8 * 2000));
}

#[test]
fn a_nic_is_slower_only_while_it_uses_more_connections_than_it_keeps() {
    const ROUNDS: u32 = 2000;
    // Two nodes of 32 ranks. All ranks connect, and then each goes round so many of its peers.
    let time = |cached, peers| {
        let mut job = Job { ranks_per_node: Some(32), ..ideal_job(64) };
        let connections = &mut job.fabric.connections;
        (connections.cached_connections, connections.miss_gap) = (cached, Time::from_us(1));
        longest(&program(&job, move |comm: Comm| async move {
            for step in (0..32).chain((0..ROUNDS).map(|round| round % peers)) {
                let peer = comm.rank() ^ 32 ^ step;
                comm.sendrecv(bytes(0), peer, bytes(0), peer).await;
            }
        }))
    };
    assert_eq!(time(1024, 32), time(0, 32));
    assert_near(time(4, 32), Time::from_us(32 * u64::from(ROUNDS)));
    assert!(time(1000, 1) < time(0, 1).scaled(1.5));
}

#[test]
fn reads_beyond_those_that_a_nic_keeps_take_longer() {
    let gather = |cached_reads| {
        let mut job = ideal_job(201);
        (job.fabric.connections.cached_reads, job.fabric.connections.miss_cost) = (cached_reads, 0.5);
        longest(&program(&job, |comm: Comm| async move {
            match comm.rank() {
                0 => comm.wait_all((1..comm.size()).map(|from| comm.irecv(bytes(100_000), from))).await,
                _ => _ = comm.send(bytes(100_000), 0).await,
            }
        }))
    };
    assert_near(gather(200), Time::from_us(200 * 100));
    assert_near(gather(10), Time::from_us(190 * 150));
}

#[test]
fn reads_are_open_only_as_long_as_the_cables_of_their_node_need() {
    let alltoall = |cables, cached_reads| {
        let mut job = Job { ranks_per_node: Some(16), ..job(64) };
        let hosts = r#"hosts: ["n[1-4]"], switches: ["s"]"#;
        job.topology = format!(r#"Graph({hosts}, cables: [(from: "n[1-4]", to: "s", count: {cables})])"#)
            .parse()
            .unwrap();
        job.fabric.connections.cached_reads = cached_reads;
        longest(&collective(job, Collective::Alltoall, "pairwise", 256 << 10))
    };
    // No node ever has more than 16 open.
    assert_eq!(alltoall(2, 64), alltoall(2, 0));
    assert!(alltoall(2, 64) < alltoall(1, 64).scaled(0.7));
}

#[test]
fn a_ring_pays_for_the_pages_of_its_two_blocks_once_if_it_allocates_them_one_by_one() {
    let cost = |algorithm| {
        let change = |software: &mut Software| software.page_rate = BYTE_A_NANOSECOND;
        added(4, change, |job| longest(&collective(job, Collective::Allreduce, algorithm, 16 << 20)))
    };
    assert_eq!(cost("ring"), Time::ZERO);
    assert_near(cost("openmpi:ring"), Time::from_ns(2 * (4 << 20)));
    assert_near(cost("openmpi:segmented_ring(segment: 1MiB)"), Time::from_ns(2 << 20));
}

/// When the sender of 64 KiB is done under UCX, and when its receiver is.
fn long_send(ranks_per_node: u32, blocking: bool) -> (Job, [Time; 2]) {
    let mut job = Job { transport: Transport::Ucx, ranks_per_node: Some(ranks_per_node), ..job(2) };
    job.detail.ranks = true;
    let outcome = program(&job, move |comm: Comm| async move {
        match comm.rank() {
            0 if blocking => comm.send(bytes(65_536), 1).await,
            0 => comm.wait(comm.isend(bytes(65_536), 1)).await,
            _ => comm.recv(bytes(65_536), 0).await,
        };
    });
    (job, [0, 1].map(|rank| outcome.finish.as_ref().unwrap()[rank].unwrap()))
}

#[test]
fn a_long_eager_send_arrives_when_a_rendezvous_would_and_frees_its_sender_after_the_copy() {
    let ((job, [sent, received]), (_, [_, by_rendezvous])) = (long_send(1, true), long_send(1, false));
    let step = job.fabric.network.steps.iter().rfind(|step| step.from.0 <= 65_536).unwrap();
    assert_near(received, by_rendezvous);
    assert_near(sent, step.send + step.stream.unwrap().time_for(Bytes(65_536)));
}

#[test]
fn within_a_node_two_copies_overlap_and_a_nonblocking_send_is_copied_once() {
    let (job, [sent, received]) = long_send(2, true);
    let [.., two, one] = job.fabric.shared_memory.steps[..] else { panic!("the presets have both steps") };
    let time = |rate: Option<Rate>| rate.unwrap().time_for(Bytes(65_536));
    let copies = time(two.send_copy) + time(two.receive_copy);
    assert_near(sent, two.send + copies * 8 / 9);
    assert_near(received, two.send + job.fabric.node.latency + copies + two.receive);
    let once =
        one.send * 2 + job.fabric.node.latency + job.fabric.software.single_copy + time(one.receive_copy);
    assert_near(long_send(2, false).1[1], once);
}

#[test]
fn a_send_beside_the_program_never_counts_as_blocking() {
    let outcome = program(&job(2), |comm: Comm| async move {
        let beside = comm.clone();
        comm.wait(comm.spawn(async move { _ = beside.send(bytes(65_536), 1 - beside.rank()).await })).await;
        comm.recv(bytes(65_536), 1 - comm.rank()).await;
    });
    assert_eq!(outcome.verdict, Verdict::Hang);
}

#[test]
fn senders_that_meet_at_one_queue_take_turns() {
    let mut job = Job { ranks_per_node: Some(9), ..job(9) };
    job.detail.ranks = true;
    let finish = collective(job.clone(), Collective::Gather, "linear", 8).finish.unwrap();
    let senders = || finish[1..].iter().flatten().copied();
    let spread = senders().max().unwrap() - senders().min().unwrap();
    assert_eq!(spread, job.fabric.node.latency * 7);
}

#[test]
fn a_library_without_vector_code_reduces_slower() {
    for library in [Library::OpenMpi41, Library::OpenMpi40] {
        let job = Job { library, ..job(1) };
        let reduce = |comm: Comm| async move { comm.reduce(bytes(MEBIBYTE.0), bytes(MEBIBYTE.0)).await };
        let rate = job.fabric.node.reduce_rate.scaled(library.profile().reduce_speed);
        assert_near(longest(&program(&job, reduce)), rate.time_for(MEBIBYTE));
    }
}

#[test]
fn a_nic_among_chiplets_has_their_gap() {
    let gap = Time::from_us(10);
    let fan_out = |cores_per_l3| {
        let mut job = job(101);
        (job.fabric.node.cores_per_l3, job.fabric.link.chiplet_gap) = (cores_per_l3, gap);
        longest(&collective(job, Collective::Bcast, "linear", 8))
    };
    assert_near(fan_out(Some(4)), gap * 100);
    assert!(fan_out(None) < gap * 5);

    let mut job = job(101);
    let nodes = r#"[Node(cores: 32), Node(hosts: "host0", cores_per_l3: 4)]"#;
    job.fabric.change_nodes(&collsim_input::from_ron::<Vec<_>>(nodes, "node").unwrap()).unwrap();
    job.fabric.link.chiplet_gap = gap;
    assert_near(longest(&collective(job, Collective::Bcast, "linear", 8)), gap * 100);
}

#[test]
fn an_eager_message_pays_for_its_copies_up_to_the_limit_of_its_transport() {
    let time = |size| {
        let job = Job { transport: Transport::Ob1, ..job(32) };
        longest(&collective(job, Collective::Gather, "linear", size))
    };
    assert!(time(8192) <= time(8193) && time(8193) < time(12_000));
}

#[test]
fn a_few_connections_more_than_a_nic_keeps_cost_little() {
    let time = |ranks| {
        longest(&collective(Job { ranks_per_node: Some(8), ..job(ranks) }, Collective::Alltoall, "linear", 8))
    };
    assert!(time(73) < time(72).scaled(1.5), "{} and {}", time(72), time(73));
}
