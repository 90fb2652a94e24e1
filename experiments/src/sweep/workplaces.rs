//! Keeps the working folder of each run of a program under the number of its row.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

/// The folder that holds them.
pub(super) const NAME: &str = "runs";

pub(super) fn of_run(sweep: &Path, run: usize) -> PathBuf {
    sweep.join(NAME).join((run + 1).to_string())
}

/// The working folders that get another number as a sweep grows, or come from another sweep, by their new runs.
///
/// They wait under the identity of the new manifest until that is in place, so a kill leaves none under a wrong number.
#[derive(Default)]
pub(super) struct Arrivals(pub BTreeMap<usize, PathBuf>);

impl Arrivals {
    /// Moves those of the sweep's own folder, and copies the others.
    pub(super) fn collect(&self, sweep: &Path, identity: &str) -> io::Result<()> {
        let waiting = waiting_room(sweep, identity);
        for (run, source) in self.0.iter().filter(|(_, source)| source.is_dir()) {
            let place = waiting.join((run + 1).to_string());
            fs::create_dir_all(&waiting)?;
            make_room(&place)?;
            let is_own = source.parent() == Some(&sweep.join(NAME));
            if is_own { fs::rename(source, place) } else { duplicate(source, &place) }?;
        }
        Ok(())
    }
}

fn make_room(place: &Path) -> io::Result<()> {
    if place.exists() { fs::remove_dir_all(place) } else { Ok(()) }
}

/// Links stay links, and what holds no data, such as a pipe, is left out.
fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, place) = (entry.path(), to.join(entry.file_name()));
        match entry.file_type()? {
            kind if kind.is_dir() => duplicate(&source, &place)?,
            kind if kind.is_file() => _ = fs::copy(source, place)?,
            kind if kind.is_symlink() => symlink(fs::read_link(source)?, place)?,
            _ => {}
        }
    }
    Ok(())
}

/// Puts those that wait into their places, where an unfinished run may have left something.
pub(super) fn settle(sweep: &Path, identity: &str) -> io::Result<()> {
    let waiting = waiting_room(sweep, identity);
    if !waiting.is_dir() {
        return Ok(());
    }
    for entry in fs::read_dir(&waiting)? {
        let entry = entry?;
        let place = sweep.join(NAME).join(entry.file_name());
        make_room(&place)?;
        fs::rename(entry.path(), place)?;
    }
    fs::remove_dir(waiting)
}

fn waiting_room(sweep: &Path, identity: &str) -> PathBuf {
    sweep.join(NAME).join(format!("for-{identity}"))
}
