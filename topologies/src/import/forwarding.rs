//! Unicast forwarding tables, as OpenSM, `dump_fts` and `ibroute` write them. They are streamed, since those
//! of a large fabric run to gigabytes.

use std::{
    collections::BTreeMap,
    io::{BufRead, Read},
    path::{Path, PathBuf},
};

use collsim_input::open_text;
use collsim_sim_core::{InputError, Lookup};

use super::{
    infiniband,
    text::{NO_BREAK_SPACE, hex, split_words},
};
use crate::words::too_many;

/// The port of a LID that a switch does not forward.
pub(crate) const NO_ENTRY: u8 = 255;
const LAST_UNICAST_LID: u64 = 0xbfff;
const MAX_LINE: u64 = 4096;
const MAX_TABLES: usize = 1 << 14;

#[derive(Debug, Default)]
pub(crate) struct TableDump {
    /// By the switch's GUID, the port of every LID.
    pub switches: BTreeMap<u64, Vec<u8>>,
    /// By port GUID, the lowest LID that the entries' comments give it.
    pub lids: Lookup<u64, u16>,
    pub assumptions: Vec<String>,
    has_footers: bool,
    /// The last line of a file whose last table has no footer.
    unfinished: Option<(String, usize)>,
}

pub(super) fn starts_table(line: &str) -> bool {
    line.contains("Unicast lids") || line.contains("dump_ucast_routes: Switch")
}

/// Where the reader is in a file.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    InTable(u64),
}

impl TableDump {
    /// `files` are `routes` itself, or the files in that folder.
    pub(crate) fn read(routes: &Path, files: &[PathBuf]) -> Result<Self, InputError> {
        let mut dump = Self::default();
        for path in files {
            if !dump.read_file(path)? {
                dump.assumptions
                    .push(format!("{} holds no forwarding table and is left out", path.display()));
            }
        }
        if dump.switches.is_empty() {
            return Err(InputError::new("there is no unicast forwarding table here")
                .at(routes.display())
                .fix("give opensm-lfts.dump, or the output of dump_fts or ibroute"));
        }
        match dump.unfinished.take() {
            Some((file, line)) if dump.has_footers => Err(InputError::new("the file ends inside a table")
                .at_line(file, line)
                .fix("it is cut short: dump the tables again")),
            _ => Ok(dump),
        }
    }

    /// Whether the file held a table.
    fn read_file(&mut self, path: &Path) -> Result<bool, InputError> {
        let mut reader = open_text(path)?;
        let (mut place, mut found, mut number, mut bytes) = (Place::Outside, false, 0, Vec::new());
        loop {
            bytes.clear();
            let read = reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes);
            let length = read.map_err(|error| InputError::unreadable(&error).at(path.display()))?;
            // A folder of tables may hold other files too.
            if length == 0 || bytes.contains(&0) && !found {
                break;
            }
            number += 1;
            let line = String::from_utf8_lossy(&bytes).replace(NO_BREAK_SPACE, " ");
            place =
                self.read_line(line.trim(), place).map_err(|error| error.at_line(path.display(), number))?;
            found |= matches!(place, Place::InTable(_));
        }
        if let Place::InTable(_) = place {
            self.unfinished = Some((path.display().to_string(), number));
        }
        Ok(found)
    }

    fn read_line(&mut self, line: &str, place: Place) -> Result<Place, InputError> {
        let unreadable =
            || infiniband::unreadable(line).fix("the file is cut short or damaged: dump the tables again");
        if line.contains('\0') {
            return Err(unreadable());
        }
        if line.contains('\r') {
            return Err(InputError::new("the lines end in a bare CR").fix("save the file with LF or CRLF"));
        }
        if line.starts_with("0x") && line.contains("portguid") && place == Place::Outside {
            return Err(
                InputError::new("this entry follows no `Unicast lids` line").fix("dump the tables again")
            );
        }
        if let (true, Place::InTable(switch)) = (line.starts_with("0x"), place) {
            let (lid, port) = entry(line).ok_or_else(unreadable)?;
            self.enter(switch, lid, port, line)?;
        } else if starts_table(line) {
            let after_label = line.split_once("guid ").or(line.split_once("Switch "));
            let guid =
                after_label.and_then(|(_, rest)| hex(split_words::<1>(rest).0[0])).ok_or_else(unreadable)?;
            self.switches.entry(guid).or_default();
            if self.switches.len() > MAX_TABLES {
                return Err(too_many(MAX_TABLES, "tables"));
            }
            return Ok(Place::InTable(guid));
        } else if line.ends_with("lids dumped") || line.starts_with("Multicast") {
            self.has_footers |= line.ends_with("lids dumped");
            return Ok(Place::Outside);
        }
        Ok(place)
    }

    fn enter(&mut self, switch: u64, lid: u16, port: u8, line: &str) -> Result<(), InputError> {
        let table = self.switches.entry(switch).or_default();
        table.resize(table.len().max(usize::from(lid) + 1), NO_ENTRY);
        let earlier = std::mem::replace(&mut table[usize::from(lid)], if lid == 0 { NO_ENTRY } else { port });
        if earlier != NO_ENTRY && earlier != port {
            return Err(InputError::new(format!(
                "switch {switch:#018x} sends LID {lid:#06x} to port {port} here, and to port {earlier} earlier"
            ))
            .fix("keep one dump of each switch"));
        }
        if let Some(guid) =
            line.split_once("portguid ").and_then(|(_, rest)| hex(rest.split([':', ')', ' ']).next()?))
        {
            let lowest = self.lids.entry(guid).or_insert(lid);
            *lowest = lid.min(*lowest);
        }
        Ok(())
    }
}

/// From `0x0003 023 ...`: the LID is hexadecimal and the port decimal.
fn entry(line: &str) -> Option<(u16, u8)> {
    let mut words = line.split([' ', '\t', ':', '#']).filter(|word| !word.is_empty());
    let lid = hex(words.next()?).filter(|&lid| lid <= LAST_UNICAST_LID)?;
    let port = words.next()?;
    Some((lid as u16, if port == "UNREACHABLE" { NO_ENTRY } else { port.parse().ok()? }))
}
