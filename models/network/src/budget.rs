//! The packet model's work grows with the bytes, so each packet counts against the limit on messages.

use collsim_sim_core::{Bytes, InputError, RangeSet};
use collsim_spec::{Finding, fabric::Link};

const FIX: &str = "use --model flow, smaller messages or fewer ranks, or raise --max-messages";

/// Refuses a link that the packet model cannot run, or a run that must move `bytes` between nodes in over `limit` packets.
pub fn admit_packets(link: &Link, bytes: Bytes, limit: u64) -> Result<(), InputError> {
    let packet = link.mtu + link.header;
    if link.buffer < packet {
        let error =
            InputError::new(format!("a buffer of {} B holds no packet of {} B", link.buffer.0, packet.0));
        return Err(error.at("link.buffer").at("fabric").fix("give a larger `buffer` or a smaller `mtu`"));
    }
    let packets = bytes.0 / link.mtu.0;
    if packets <= limit {
        return Ok(());
    }
    let (packets, limit) = (packets as f64, limit as f64);
    Err(InputError::new(format!(
        "this run would simulate at least {packets:.2e} packets, and the limit is {limit:.2e}"
    ))
    .fix(FIX))
}

/// Counts the packets of a run as its transfers come.
pub(super) struct PacketBudget {
    mtu: Bytes,
    limit: u64,
    used: u64,
}

impl PacketBudget {
    pub(super) fn new(mtu: Bytes, limit: u64) -> Self {
        Self { mtu, limit, used: 0 }
    }

    pub(super) fn spend(&mut self, sender: u32, bytes: Bytes) -> Result<(), Box<Finding>> {
        self.used = self.used.saturating_add(bytes.0.div_ceil(self.mtu.0).max(1));
        if self.used <= self.limit {
            return Ok(());
        }
        let text =
            format!("a message of {bytes} takes the run past its limit of {:.2e} packets", self.limit as f64);
        Err(Box::new(Finding::new("budget", RangeSet::from_ranges([sender..=sender]), text).fix(FIX)))
    }
}
