//! Tells whether a sweep's input files are still those that it began with.

#![expect(clippy::disallowed_types, reason = "the time of a file only says when to hash it again")]

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

use collsim_sim_core::InputError;
use sha2::{Digest, Sha256};

pub(super) fn hash_file(path: &Path) -> Result<String, InputError> {
    let mut hasher = Sha256::new();
    match File::open(path).and_then(|mut file| io::copy(&mut file, &mut hasher)) {
        Ok(_) => Ok(format!("{:x}", hasher.finalize())),
        Err(error) => Err(InputError::unreadable(&error).at(path.display())),
    }
}

/// Each run reads its files anew, so an edit would mix two experiments in one table.
pub(super) struct Inputs<'a> {
    hashes: &'a BTreeMap<String, String>,
    /// When each file had last been written as its hash was checked.
    checked: Mutex<BTreeMap<PathBuf, SystemTime>>,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(hashes: &'a BTreeMap<String, String>) -> Self {
        Self { hashes, checked: Mutex::default() }
    }

    pub(super) fn check(&self, file: &Path) -> Result<(), InputError> {
        let written = fs::metadata(file).and_then(|about| about.modified());
        let written = written.map_err(|error| InputError::unreadable(&error).at(file.display()))?;
        let mut checked = self.checked.lock().unwrap_or_else(PoisonError::into_inner);
        if checked.get(file) != Some(&written) {
            if self.hashes.get(&file.display().to_string()) != Some(&hash_file(file)?) {
                let error = InputError::new("the file has changed while the sweep was running");
                return Err(error
                    .at(file.display())
                    .fix("restore it and repeat the command, or give another --out"));
            }
            checked.insert(file.to_owned(), written);
        }
        Ok(())
    }
}
