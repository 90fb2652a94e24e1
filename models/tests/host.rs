//! A run that the host has no room for is refused or ends with a verdict.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use collsim_sim_core::Bytes;

use collsim_models::{
    Benchmark, Collective, HostMemory, Job, Outcome, Verdict, program::LuaProgram, simulate,
};

fn job(ranks: u32, host: HostMemory) -> Job {
    let mut job = Job { host, ..Job::new(ranks) };
    job.force(Collective::Alltoall, "linear".parse().unwrap());
    job
}

fn with_room(room: Bytes) -> HostMemory {
    HostMemory::new(move |growth| growth.reserved <= room)
}

fn assert_stopped(outcome: &Outcome) {
    assert_eq!((outcome.verdict, outcome.causes[0].kind), (Verdict::BudgetExceeded, HostMemory::CAUSE));
}

#[test]
fn a_job_is_refused_stopped_or_left_alone_by_the_room_that_it_has() {
    let alltoall = Benchmark::even(Collective::Alltoall, 256, Bytes::kib(64));
    let run = |room| simulate(&job(256, with_room(room)), &alltoall);
    assert!(run(Bytes::kib(64)).unwrap_err().to_string().contains("too little free memory"));
    let stopped = run(Bytes::mib(1)).unwrap();
    assert_stopped(&stopped);
    assert!(stopped.messages < 256 * 255 / 2);
    assert_eq!(run(Bytes::mib(1024)), simulate(&job(256, HostMemory::default()), &alltoall));
}

#[test]
fn a_run_can_be_stopped_at_any_moment() {
    let alltoall = Benchmark::even(Collective::Alltoall, 130, Bytes::kib(16));
    for last in 2..12 {
        let asked = AtomicU32::new(0);
        let host = HostMemory::new(move |_| asked.fetch_add(1, Relaxed) < last);
        assert_stopped(&simulate(&job(130, host), &alltoall).unwrap());
    }
}

#[test]
fn a_script_is_stopped_for_its_variables_and_for_its_requests() {
    for text in ["local text = string.rep('x', 3 << 20)", "for i = 1, 1e5 do mpi.irecv(1 - rank, 8) end"] {
        let program = LuaProgram::from_text("big.lua", text, Default::default()).unwrap();
        assert_stopped(&simulate(&job(2, with_room(Bytes::mib(4))), &program).unwrap());
    }
}
