//! Tests which one-sided operations need the target to be inside MPI. Measured on one node with a target that stays
//! outside MPI for a second: 0.1 ms under osc/rdma, 0.95 s under osc/pt2pt, and 0.96 s under MPICH's active messages.

use super::*;

fn waits_for_the_target(job: &Job) -> bool {
    let lines = ["compute 1ms; lock 1 shared; get 1; unlock 1; report", "compute 1s"];
    reported(&play(job, &lines)) > Time::from_ms(900)
}

#[test]
fn only_tcp_between_nodes_needs_the_target() {
    for library in [Library::OpenMpi41, Library::Mpich40] {
        for (fabric, ranks_per_node, waits) in
            [("edr", 1, false), ("opa", 1, false), ("tcp", 2, false), ("tcp", 1, true)]
        {
            let job = Job { library, ranks_per_node: Some(ranks_per_node), ..on_fabric(2, fabric) };
            assert_eq!(waits_for_the_target(&job), waits, "{library} on {fabric}");
        }
    }
}

#[test]
fn a_get_does_not_wait_for_what_its_target_will_send_later() {
    let time = |sends: usize| {
        let [send, receive] = ["send 2", "recv 1"].map(|call| vec![call; sends].join("; "));
        let origin = "lock 1 shared; barrier; compute 5us; get 1; flush 1; report; unlock 1";
        reported(&play(&job(3), &[origin, &format!("barrier; {send}"), &format!("barrier; {receive}")]))
    };
    assert!(time(2000) < time(1) + Time::from_ns(100));
}

#[test]
fn a_local_flush_does_not_wait_for_the_target() {
    let time = |flush| {
        let origin =
            format!("lock 1 shared; flush 1; barrier; compute 1ms; put 1; {flush} 1; report; unlock 1");
        reported(&play(&on_fabric(2, "tcp"), &[&origin, "barrier; compute 1s"]))
    };
    assert!(time("flush_local") < Time::from_ms(2) && time("flush") > Time::from_ms(1000));
}

#[test]
fn the_chosen_component_decides_on_one_node() {
    use crate::rma::Component::*;
    for (one_sided, waits) in
        [(Rdma, false), (Sm, false), (Ch4, false), (Pt2pt, true), (Ch4ActiveMessages, true)]
    {
        assert_eq!(waits_for_the_target(&Job { one_sided, ..one_node(2) }), waits, "{one_sided}");
    }
    let error = play(&Job { one_sided: Sm, ..job(2) }, &[""]).error.unwrap();
    assert!(error.text.contains("on 2 nodes"));
    finding(
        &simulate(&Job { one_sided: Sm, ..job(2) }, &Program(|_| async {})).unwrap().warnings,
        "no_effect",
    );
}

#[test]
fn a_large_put_keeps_its_buffer_until_the_target_has_taken_it() {
    use crate::rma::Component::*;
    for job in [
        on_fabric(2, "tcp"),
        Job { one_sided: Pt2pt, ..one_node(2) },
        Job { one_sided: Ch4ActiveMessages, ..job(2) },
    ] {
        let origin =
            "lock 1 shared; flush 1; barrier; compute 1ms; put 1 0 1048576; flush_local 1; report; unlock 1";
        assert!(reported(&play(&job, &[origin, "barrier; compute 1s"])) > Time::from_ms(1000));
    }
}
