//! The packet model's work grows with the bytes, so each packet counts against the limit on messages.

use collsim_sim_core::{Bytes, InputError, RangeSet};

use crate::{Demand, Finding, Job, NetworkModel};

const FIX: &str = "use --model flow, smaller messages or fewer ranks, or raise --max-messages";

/// Refuses a job that its network model cannot run, or that is known to need too many packets.
pub(crate) fn admit(job: &Job, nodes: u32, demand: &Demand) -> Result<(), InputError> {
    if job.model != NetworkModel::Packet {
        return Ok(());
    }
    let link = &job.fabric.link;
    let packet = link.mtu + link.header;
    if link.buffer < packet {
        let error =
            InputError::new(format!("a buffer of {} B holds no packet of {} B", link.buffer.0, packet.0));
        return Err(error.at("link.buffer").at("fabric").fix("give a larger `buffer` or a smaller `mtu`"));
    }
    // Even if the ranks of a node pass everything on among themselves, one of them has to get it.
    let packets = demand.bytes.0 / u64::from(job.ranks) * u64::from(nodes - 1) / link.mtu.0;
    if packets <= job.limits.messages {
        return Ok(());
    }
    let (packets, limit) = (packets as f64, job.limits.messages as f64);
    Err(InputError::new(format!(
        "this run would simulate at least {packets:.2e} packets, and the limit is {limit:.2e}"
    ))
    .fix(FIX))
}

/// Counts the packets of a run as its bodies come.
pub(super) struct PacketBudget {
    mtu: Bytes,
    limit: u64,
    used: u64,
}

impl PacketBudget {
    pub(super) fn of(job: &Job) -> Option<Self> {
        let budget = Self { mtu: job.fabric.link.mtu, limit: job.limits.messages, used: 0 };
        (job.model == NetworkModel::Packet).then_some(budget)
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
