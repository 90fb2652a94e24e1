//! Tests the front ends together with the layers below them.

use collsim_models::{
    Collective, Job, MemoryCause, NetworkModel, Registry, Workload,
    program::{LuaAlgorithm, LuaProgram},
    replay::Goal,
    simulate,
};
use collsim_sim_core::Bytes;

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
        assert_eq!(buffers(&Job::new(2), &program), Bytes(peak), "{text}");
    }
}

#[test]
fn a_schedule_holds_the_buffers_of_its_open_operations() {
    let text = "num_ranks 2\nrank 0 {\na: send 100b to 1\nb: send 70b to 1\nc: send 50b to 1\nc requires b\n}\n\
                rank 1 {\na: recv 100b from 0\nb: recv 70b from 0\nc: recv 50b from 0\nc requires b\n}";
    let goal = Goal::read(text.as_bytes(), "three").unwrap();
    for model in [NetworkModel::LogGp, NetworkModel::Flow] {
        assert_eq!(buffers(&Job { model, ..Job::new(2) }, &goal), Bytes(170));
    }
}

#[test]
fn an_algorithm_is_not_hidden_by_a_name_that_differs_in_case() {
    let mut registry = Registry::default();
    registry.add(
        Collective::Bcast,
        "Ring",
        LuaAlgorithm::from_text("r.lua", "function run(call) end").unwrap(),
    );
    let found = ["Ring", "ring", "RING"].map(|name| registry.find(Collective::Bcast, name).unwrap().name());
    assert_eq!(found, ["Ring", "ring", "ring"]);
}
