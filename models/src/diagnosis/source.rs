//! The text of the rank program, for quoting.

use crate::mpi::Runtime;

/// A state of the run that a scripted workload leaves, so that reports can quote its lines.
pub(crate) struct Source {
    /// The file's name as the user knows it.
    pub name: String,
    pub text: String,
}

impl Source {
    /// ` (ring.lua:7)`, or nothing if the run has no script or `line` is 0.
    pub(crate) fn aside(runtime: &Runtime, line: u32) -> String {
        let source = runtime.find_state::<Self>().filter(|_| line > 0);
        source.map(|source| format!(" ({}:{line})", source.name)).unwrap_or_default()
    }

    /// `ring.lua:7: mpi.recv(left, 8)`, if the run has a script and `line` is not 0.
    pub(crate) fn quote(runtime: &Runtime, line: u32) -> Option<String> {
        const LONGEST: usize = 72;
        let (source, index) = (runtime.find_state::<Self>()?, line.checked_sub(1)?);
        let code = source.text.lines().nth(index as usize).unwrap_or_default().trim();
        let printable = code.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
        let shown: String = printable.take(LONGEST).collect();
        let rest = if code.chars().nth(LONGEST).is_some() { " ..." } else { "" };
        Some(format!("{}:{line}: {shown}{rest}", source.name))
    }
}
