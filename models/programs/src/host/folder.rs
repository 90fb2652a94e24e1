//! Gives a run a working folder of its own, with copies of the program's input.

use std::{
    fs, io,
    path::{self, Component, Path, PathBuf},
};

use super::Scratch;
use crate::{MpiProgram, WorkingFolder};

pub(super) struct Folder {
    /// `None` for that of collsim.
    pub path: Option<PathBuf>,
    /// The program's arguments, as they hold there.
    pub arguments: Vec<PathBuf>,
    _temporary: Option<Scratch>,
}

impl Folder {
    pub(super) fn prepare(program: &MpiProgram) -> io::Result<Self> {
        let mut arguments: Vec<_> = program.arguments.iter().map(PathBuf::from).collect();
        let (path, temporary) = match &program.folder {
            WorkingFolder::Current => return Ok(Self { path: None, arguments, _temporary: None }),
            WorkingFolder::Temporary => {
                Scratch::new().map(|folder| (folder.path().to_owned(), Some(folder)))?
            }
            WorkingFolder::Own(path) => {
                if path.exists() {
                    fs::remove_dir_all(path)?;
                }
                fs::create_dir_all(path)?;
                (path.canonicalize()?, None)
            }
        };
        for input in &program.inputs {
            let named =
                |error: io::Error| io::Error::other(format!("cannot copy {}: {error}", input.display()));
            let source = input.canonicalize().map_err(named)?;
            if path.starts_with(&source) {
                return Err(named(io::Error::other("the run's own folder lies in it")));
            }
            copy(&source, &path.join(input.file_name().unwrap_or_default())).map_err(named)?;
        }
        for argument in arguments.iter_mut().filter(|word| word.is_relative() && word.exists()) {
            if argument.components().any(|part| part == Component::ParentDir) {
                *argument = path::absolute(&argument)?;
            } else if argument.is_file() {
                copy(argument, &path.join(&argument))?;
            } else {
                fs::create_dir_all(path.join(&argument))?;
            }
        }
        Ok(Self { path: Some(path), arguments, _temporary: temporary })
    }
}

/// It follows links, so that no run can write through one to a file that others share.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        });
    }
    if to.exists() {
        return Ok(());
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to).map(drop)
}
