//! Collects the hosts, switches and cables of a fabric while its file is being read.

use collsim_sim_core::{InputError, Rate};

use crate::{Device, LinkId, names::Names, wiring::Wiring};

const MAX_SWITCHES: usize = 1 << 14;
const MAX_CABLES: usize = 1 << 21;

/// A fabric while it is being read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Draft {
    pub names: Names,
    pub hosts: u32,
    pub switches: Vec<Switch>,
    pub cables: Vec<Cable>,
    /// Cables to devices that neither run ranks nor switch, such as aggregation nodes.
    pub cables_left_out: u32,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Switch {
    /// As the file has it; other switches may have the same.
    pub description: String,
    pub guid: Option<u64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Cable {
    pub ends: [End; 2],
    pub rate: Option<Rate>,
}

/// One plug of a cable.
#[derive(Clone, Debug)]
pub(crate) struct End {
    pub device: Device,
    /// Where traffic into the cable starts. It differs from `device` only at a shared backbone.
    pub sender: Device,
    pub port: Option<u32>,
    pub nic: Option<Box<Nic>>,
}

/// What a dump says about the port of a host.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Nic {
    /// Its place among the NICs of the host.
    pub order: u32,
    pub name: String,
    pub port_guid: Option<u64>,
    pub lid: Option<u16>,
}

impl From<Device> for End {
    fn from(device: Device) -> Self {
        Self { device, sender: device, port: None, nic: None }
    }
}

impl Draft {
    /// The cables of a generated topology, under its own names.
    pub(crate) fn copy_of(wiring: &dyn Wiring, names: Names, rate: Option<Rate>) -> Result<Self, InputError> {
        check_limit(wiring.switches() as usize, MAX_SWITCHES, "switches")?;
        check_limit(wiring.cables() as usize, MAX_CABLES, "cables")?;
        let switch = |number| Switch { description: names.of(Device::switch(number)), guid: None };
        let switches = (0..wiring.switches()).map(switch).collect();
        let mut draft = Self { names, hosts: wiring.hosts(), switches, ..Self::default() };
        for cable in 0..wiring.cables() {
            let (a, b) = wiring.link_ends(LinkId::forward(cable));
            draft.connect(a, b, rate)?;
        }
        Ok(draft)
    }

    pub(crate) fn add_host(&mut self, name: String) -> Device {
        self.names.push_host(name);
        self.hosts += 1;
        Device::host(self.hosts - 1)
    }

    /// As [`Self::add_host`], for a file that must not name one twice.
    pub(crate) fn declare_host(&mut self, name: String) -> Result<Device, InputError> {
        if self.names.is_taken(&name) {
            return Err(InputError::new(format!("the host `{name}` is declared twice")));
        }
        Ok(self.add_host(name))
    }

    /// `name` is its own, and `switch.description` need not be.
    pub(crate) fn add_switch(&mut self, name: String, switch: Switch) -> Result<Device, InputError> {
        check_limit(self.switches.len() + 1, MAX_SWITCHES, "switches")?;
        let device = Device::switch(self.switches.len() as u32);
        self.names.push_switch(name);
        self.names.alias(&switch.description, device);
        self.switches.push(switch);
        Ok(device)
    }

    pub(crate) fn add_named_switch(&mut self, name: &str) -> Result<Device, InputError> {
        self.add_switch(name.to_owned(), Switch { description: name.to_owned(), guid: None })
    }

    pub(crate) fn connect(
        &mut self,
        a: impl Into<End>,
        b: impl Into<End>,
        rate: Option<Rate>,
    ) -> Result<(), InputError> {
        check_limit(self.cables.len() + 1, MAX_CABLES, "cables")?;
        self.cables.push(Cable { ends: [a.into(), b.into()], rate });
        Ok(())
    }
}

pub(super) fn check_limit(count: usize, most: usize, what: &str) -> Result<(), InputError> {
    if count > most {
        return Err(InputError::new(format!(
            "a fabric that is routed by tables can have at most {most} {what}"
        ))
        .fix("use a generated topology with its own routing"));
    }
    Ok(())
}
