//! `MPI_Mprobe` keeps a message from other receives, and only `MPI_Mrecv` takes it in.

use serde_json::Value;

use super::{Desk, printed};

fn run(sender: &str, receiver: &str) -> Value {
    let desk = Desk::with_program(&format!(
        "int one = 1, two = 2, got = 0; MPI_Message m; MPI_Status s; if (!rank) {{ {sender} }} else {{ {receiver} }}"
    ));
    desk.outcome("run t.c --ranks 2")
}

/// The second message is received between the probe of the first and its receive.
fn receive_across_a_probe(send: &str) -> Value {
    run(
        &format!("{send}(&one, 1, MPI_INT, 1, 0, W); MPI_Send(&two, 1, MPI_INT, 1, 0, W);"),
        r#"MPI_Mprobe(0, 0, W, &m, &s); MPI_Recv(&got, 1, MPI_INT, 0, 0, W, &s);
           printf("%d ", got); MPI_Mrecv(&got, 1, MPI_INT, &m, &s); printf("%d", got);"#,
    )
}

#[test]
fn a_synchronous_send_waits_for_the_receive_and_not_for_the_probe() {
    let outcome = receive_across_a_probe("MPI_Ssend");
    assert!(outcome["verdict"] == "hang" && outcome["causes"][0]["kind"] == "cycle", "{outcome}");
}

#[test]
fn another_receive_passes_a_probed_message_by_only_if_it_was_buffered() {
    let outcome = receive_across_a_probe("MPI_Send");
    assert!(outcome["verdict"] == "completed" && printed(&outcome) == ["2 1"], "{outcome}");
    assert!(outcome["warnings"][0]["kind"] == "eager_dependent", "{outcome}");
}

#[test]
fn the_receive_of_a_probed_message_is_checked_as_any_other() {
    let send = "int both[2] = {1, 2}; MPI_Send(both, 2, MPI_INT, 1, 0, W);";
    for (receive, finding) in [
        ("float x[2]; MPI_Mrecv(x, 2, MPI_FLOAT, &m, &s);", "type_mismatch"),
        ("MPI_Mrecv(&got, 1, MPI_INT, &m, &s);", "size_mismatch"),
        ("", "unreceived_message"),
    ] {
        let outcome = run(send, &format!("MPI_Mprobe(0, 0, W, &m, &s); {receive}"));
        assert!(outcome.to_string().contains(finding), "{outcome}");
    }
}

#[test]
fn a_fault_that_skips_calls_does_not_end_a_probe_for_a_message_that_never_comes() {
    let desk = Desk::with_program("MPI_Message m; if (rank) MPI_Mprobe(0, 0, W, &m, MPI_STATUS_IGNORE);");
    let outcome = desk.outcome(r#"run t.c --ranks 2 --fault 'SkipCall(ranks: 1, call: "MPI_Mprobe")'"#);
    assert_eq!(outcome["verdict"], "hang", "{outcome}");
}
