//! Reads a fabric that the user has written out in RON, cable by cable.

use collsim_sim_core::{InputError, Rate};
use serde::{Deserialize, Serialize};

use crate::{
    Device,
    graph::Draft,
    host_list::{self, MAX_NAMED_HOSTS},
    words::too_many,
};

/// Hosts, switches and cables by name. Any name may be a host list such as `n[01-16]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphSpec {
    hosts: Vec<String>,
    #[serde(default)]
    switches: Vec<String>,
    /// Of the cables that give none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rate: Option<Rate>,
    #[serde(alias = "links")]
    cables: Vec<Cables>,
}

/// `count` cables from each of `from` to each of `to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cables {
    from: String,
    to: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    count: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rate: Option<Rate>,
}

impl GraphSpec {
    pub(crate) fn draft(&self) -> Result<Draft, InputError> {
        let mut draft = Draft::default();
        for (field, lists) in [("hosts", &self.hosts), ("switches", &self.switches)] {
            for list in lists {
                let declare = |name| declare(&mut draft, name, field == "hosts");
                names(list)
                    .and_then(|names| names.into_iter().try_for_each(declare))
                    .map_err(|error| error.at(field))?;
            }
        }
        for (index, cables) in self.cables.iter().enumerate() {
            cables
                .add_to(&mut draft, self.rate)
                .map_err(|error| error.at(format_args!("cables[{index}]")))?;
        }
        Ok(draft)
    }
}

impl Cables {
    fn add_to(&self, draft: &mut Draft, usual_rate: Option<Rate>) -> Result<(), InputError> {
        let devices = |list| -> Result<Vec<Device>, InputError> {
            names(list)?.iter().map(|name| draft.names.find(name, 0)).collect()
        };
        let (from, to) = (devices(&self.from)?, devices(&self.to)?);
        if self.count == Some(0) {
            return Err(InputError::new("`count` is 0").fix("leave the entry out"));
        }
        for (&a, &b) in from.iter().flat_map(|a| to.iter().map(move |b| (a, b))) {
            (0..self.count.unwrap_or(1)).try_for_each(|_| draft.connect(a, b, self.rate.or(usual_rate)))?;
        }
        Ok(())
    }
}

/// A name with neither brackets nor commas stands for itself, spaces and all.
fn names(list: &str) -> Result<Vec<String>, InputError> {
    let names =
        if list.contains(['[', ',']) { host_list::expand(list)? } else { vec![list.trim().to_owned()] };
    if names.first().is_none_or(String::is_empty) {
        return Err(InputError::new("a name is empty"));
    }
    Ok(names)
}

fn declare(draft: &mut Draft, name: String, is_host: bool) -> Result<(), InputError> {
    if draft.names.is_taken(&name) {
        Err(InputError::new(format!("`{name}` is declared twice"))
            .fix("give each host and switch its own name"))
    } else if !is_host {
        draft.add_named_switch(&name).map(drop)
    } else if draft.hosts as usize == MAX_NAMED_HOSTS {
        Err(too_many(MAX_NAMED_HOSTS, "hosts"))
    } else {
        draft.add_host(name);
        Ok(())
    }
}
