//! The `collsim` command with one more algorithm:
//!
//! ```text
//! cargo run --release -p own-algorithm -- compare allgatherv --ranks 64 --size 8B..64KiB
//! ```

use collsim::models::{About, Algorithm, Call, Collective, Plan, Registry, Steps};

/// A ring in both directions at once, which halves the steps.
struct TwoWayRing;

impl Algorithm for TwoWayRing {
    fn about(&self) -> About {
        About::new("passes each block half way round the ring in both directions")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks()) * u64::from(plan.ranks() - 1)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, block) = (&call.comm, |rank| call.recv_block(rank));
        Box::pin(async move {
            let (left, right) = (comm.behind(1), comm.ahead(1));
            comm.copy(call.send, block(comm.rank())).await;
            for step in 1..=comm.size() / 2 {
                let mut requests = vec![
                    comm.irecv(block(comm.behind(step)), left),
                    comm.isend(block(comm.behind(step - 1)), right),
                ];
                if 2 * step < comm.size() {
                    requests.extend([
                        comm.irecv(block(comm.ahead(step)), right),
                        comm.isend(block(comm.ahead(step - 1)), left),
                    ]);
                }
                comm.wait_all(requests).await;
            }
        })
    }
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    registry.add(Collective::Allgatherv, "two_way_ring", TwoWayRing);
    collsim::main_with(registry)
}

#[test]
fn it_is_right_on_every_small_case() {
    collsim::models::try_algorithm(Collective::Allgatherv, TwoWayRing).unwrap();
}
