//! Keeps the text of the rank program, so that reports can quote its lines.

/// The text that the lines of a run's calls refer to.
pub struct Source {
    /// The file's name as the user knows it.
    pub name: String,
    /// All of the file.
    pub text: String,
}

impl Source {
    /// ` (ring.lua:7)`, or nothing if the run has no `source` or `line` is 0.
    pub(crate) fn aside(source: Option<&Self>, line: u32) -> String {
        source.filter(|_| line > 0).map(|source| format!(" ({}:{line})", source.name)).unwrap_or_default()
    }

    /// `ring.lua:7: mpi.recv(left, 8)`, if the run has a `source` and `line` is not 0.
    pub(crate) fn quote(source: Option<&Self>, line: u32) -> Option<String> {
        const LONGEST: usize = 72;
        let (source, index) = (source?, line.checked_sub(1)?);
        let code = source.text.lines().nth(index as usize).unwrap_or_default().trim();
        let printable = code.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
        let shown: String = printable.take(LONGEST).collect();
        let rest = if code.chars().nth(LONGEST).is_some() { " ..." } else { "" };
        Some(format!("{}:{line}: {shown}{rest}", source.name))
    }
}
