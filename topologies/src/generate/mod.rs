//! Topologies that a few numbers describe. Cables, names and routes all come from arithmetic.

mod dragonfly;
mod fat_tree;
mod grid;
mod tree;

use collsim_sim_core::InputError;
pub(crate) use dragonfly::Dragonfly;
pub use dragonfly::DragonflySpec;
pub use fat_tree::FatTreeSpec;
pub(crate) use grid::Grid;
pub use grid::{GridSpec, HypercubeSpec};
pub(crate) use tree::{Stage, Tree};

use crate::{LinkId, SwitchId, divisor::Divisor};

/// Leaves room to round a job of [`crate::MAX_HOSTS`] up to whole rows or groups.
const MAX_PLACES: u64 = 20_000_000;
/// Enough for a hypercube of [`MAX_HOSTS`].
const MAX_CABLES: u64 = 1 << 28;
/// The bound on a field that counts the ports of one switch.
const MAX_PORTS: u32 = 1 << 16;

/// Refuses a field that is zero or over `most`.
fn check_field(name: &str, value: Option<u32>, most: u32) -> Result<(), InputError> {
    match value {
        Some(value) if value == 0 || value > most => Err(InputError::new(format!("`{name}` is {value}"))
            .fix(format!("give a number from 1 to {most}, or leave the field out"))),
        _ => Ok(()),
    }
}

/// Refuses a topology that is over the limits.
fn check_size(hosts: u64, cables: u64) -> Result<(), InputError> {
    for (count, most, what) in [(hosts, MAX_PLACES, "hosts"), (cables, MAX_CABLES, "cables")] {
        if count > most {
            return Err(InputError::new(format!("the topology has over {most} {what}, which is the limit"))
                .fix("give smaller sizes, or leave them out so that they follow the job"));
        }
    }
    Ok(())
}

/// The links from a switch to its hosts, where cable `n` is that of host `n`.
fn host_downlinks(switch: SwitchId, hosts_per_switch: Divisor) -> impl Iterator<Item = LinkId> {
    let first = switch.0 * hosts_per_switch.get();
    (first..first + hosts_per_switch.get()).map(|host| LinkId::forward(host).reverse())
}
