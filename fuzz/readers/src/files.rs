//! Splits one fuzzer input into several files in a folder of their own.

use std::{fs, path::PathBuf};

use tempfile::TempDir;

/// What parts the files of an input.
pub const FORM_FEED: u8 = 0x0c;

/// An input as files in a folder of their own.
pub(crate) struct Files(TempDir);

impl Files {
    /// Names that the input has no part for get no file.
    pub(crate) fn new(input: &[u8], names: &[&str]) -> Self {
        let folder = TempDir::new().expect("there is room for a folder");
        for (name, part) in names.iter().zip(input.splitn(names.len(), |&byte| byte == FORM_FEED)) {
            fs::write(folder.path().join(name), part).expect("there is room for a file");
        }
        Self(folder)
    }

    /// With an empty name, that of the folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn name(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    pub(crate) fn present(&self, name: &str) -> Option<PathBuf> {
        Some(self.path(name)).filter(|path| path.exists())
    }

    /// Whether all of `paths` lie in the folder. An input must not make a reader open anything else.
    pub(crate) fn hold(&self, paths: &[PathBuf]) -> bool {
        paths.iter().all(|path| path.parent() == Some(self.0.path()) && path.file_name().is_some())
    }
}
