//! Simulates the ping-pong benchmark, so that a fit can be compared with the measured curve.

use collsim_models::{Comm, Fabric, Job, Library, Program, Span, fabric::Stalls, simulate};
use collsim_sim_core::{Bytes, InputError, Time};

const ROUNDS: u64 = 4;

/// Half a round trip between two ranks.
pub(super) fn one_way(
    fabric: &Fabric,
    library: Library,
    ranks_per_node: u32,
    bytes: Bytes,
) -> Result<Time, InputError> {
    let mut job = Job::new(2);
    (job.fabric, job.library, job.ranks_per_node) = (fabric.clone(), library, Some(ranks_per_node));
    // A few rounds cannot show the mean of rare stalls, and one that met a stall would be far off.
    job.fabric.link.stalls = Stalls::NONE;
    let program = Program(move |comm: Comm| async move {
        let (span, peer) = (Span::untracked(bytes), 1 - comm.rank());
        for turn in 0..2 * ROUNDS {
            if turn % 2 == u64::from(comm.rank()) {
                comm.enter("MPI_Send");
                comm.send(span, peer).await;
            } else {
                comm.enter("MPI_Recv");
                comm.recv(span, peer).await;
            }
        }
    });
    let outcome = simulate(&job, &program)?;
    let unfinished = || InputError::new(format!("a ping-pong of {bytes} ends in {}", outcome.verdict.name()));
    Ok(outcome.time.ok_or_else(unfinished)?.max / (2 * ROUNDS))
}
