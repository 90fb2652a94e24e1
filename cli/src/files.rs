//! Checks where a command may write its files, and tells the user that they were written.

use std::path::{Path, PathBuf};

use collsim_experiments::write_whole;
use collsim_input::has_extension;
use collsim_plots::{Figure, Format};
use collsim_sim_core::InputError;

pub(crate) use crate::file_kind::FileKind;
use crate::{failure::Failure, output};

/// The value of `--report`.
pub(crate) fn page_path(text: &str) -> Result<PathBuf, InputError> {
    path_ending_in(text, &["html", "htm"])
}

/// Insisting on the extension keeps a slip on the command line from overwriting a program or a scenario.
pub(crate) fn path_ending_in(text: &str, extensions: &[&str]) -> Result<PathBuf, InputError> {
    let path = PathBuf::from(text);
    if extensions.iter().any(|extension| has_extension(&path, extension)) {
        return Ok(path);
    }
    Err(InputError::new(format!("the file's name must end in .{}", extensions[0])))
}

/// Refuses a place where no file can be, before the work that would fill it.
fn check_writable(path: &Path) -> Result<(), InputError> {
    let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
    let (cause, fix) = match path.ancestors().skip(1).find(|folder| folder.is_file()) {
        Some(file) => (format!("{} is a file and not a folder", file.display()), "choose another path"),
        None if is_folder => ("this is a folder".into(), "name a file in it"),
        None => return Ok(()),
    };
    Err(InputError::new(cause).at(path.display()).fix(fix))
}

/// Each of `paths` as an output of that kind.
pub(crate) fn of_kind<'a>(
    kind: FileKind,
    paths: impl IntoIterator<Item = &'a PathBuf>,
) -> impl Iterator<Item = (&'a PathBuf, FileKind)> {
    paths.into_iter().map(move |path| (path, kind))
}

/// The rule for all that a command writes. Refuses `outputs` if one cannot be written, or would take the place of
/// another, of one of the `inputs`, or of a file that is not of its kind.
pub(crate) fn admit_outputs<'a>(
    outputs: impl IntoIterator<Item = (&'a PathBuf, FileKind)>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), InputError> {
    let identity = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let inputs: Vec<_> = inputs.into_iter().filter_map(|input| input.canonicalize().ok()).collect();
    let mut taken = Vec::new();
    for (path, kind) in outputs {
        check_writable(path)?;
        let Some(file) = identity(path) else { continue };
        if inputs.contains(&file) || taken.contains(&file) {
            let victim = if inputs.contains(&file) { "an input" } else { "another output" };
            let error = InputError::new(format!("this would overwrite {victim}")).at(path.display());
            return Err(error.fix("give it a name of its own"));
        }
        if path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) && !kind.describes(path) {
            let error = InputError::new(format!("this file exists and is no {}", kind.name()));
            return Err(error.at(path.display()).fix("choose another name, or remove it"));
        }
        taken.push(file);
    }
    Ok(())
}

/// Says on standard error that these files were written.
pub(crate) fn announce(paths: &[impl AsRef<Path>]) {
    paths.iter().for_each(|path| output::note(format_args!("wrote {}", path.as_ref().display())));
}

/// Draws a figure into `path`, if there is one, in the format that its extension names.
pub(crate) fn save_figure(path: Option<&PathBuf>, draw: impl FnOnce() -> Figure) -> Result<(), Failure> {
    path.map_or(Ok(()), |path| Ok(draw().save(path, Format::of_path(path)?)?))
}

/// The value of an option that names a figure.
pub(crate) fn figure_path(text: &str) -> Result<PathBuf, InputError> {
    Format::of_path(text.as_ref()).map(|_| text.into())
}

/// Refuses to put a built-in `text` in the place of a file that says something else.
pub(crate) fn check_unedited(path: &Path, text: &str) -> Result<(), InputError> {
    check_writable(path)?;
    if path.symlink_metadata().is_ok() && !std::fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        let error = InputError::new("this file exists and differs from collsim's").at(path.display());
        return Err(error.fix("choose another place, or move the file away"));
    }
    Ok(())
}

/// Writes built-in files into `folder`, or none if one would replace an edited copy. Gives their paths.
pub(crate) fn hand_out(
    folder: &Path,
    files: &[(impl AsRef<Path>, impl AsRef<str>)],
) -> Result<Vec<String>, Failure> {
    let files: Vec<_> = files.iter().map(|(name, text)| (folder.join(name), text.as_ref())).collect();
    files.iter().try_for_each(|(path, text)| check_unedited(path, text))?;
    files
        .iter()
        .filter(|(path, _)| !path.exists())
        .try_for_each(|(path, text)| write_whole(path, text.as_bytes()))?;
    Ok(files.iter().map(|(path, _)| path.display().to_string()).collect())
}
