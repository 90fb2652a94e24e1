/// The values on a line of a table, whatever separates them. A unit may stand apart from its number, and `#`
/// begins a comment. A comma separates if `commas_separate`, or if nothing else on the line does.
pub fn cells(line: &str, commas_separate: bool) -> Vec<String> {
    let content = line.split('#').next().unwrap_or_default();
    let split = |by_comma: bool| {
        let separates = |c: char| c.is_whitespace() || "[];\"|".contains(c) || by_comma && c == ',';
        let mut cells: Vec<String> = Vec::new();
        for word in
            content.split(separates).map(|word| word.trim_matches(',')).filter(|word| !word.is_empty())
        {
            match cells.last_mut() {
                Some(number) if word.starts_with(char::is_alphabetic) => number.push_str(word),
                _ => cells.push(word.to_owned()),
            }
        }
        cells
    };
    Some(split(commas_separate)).filter(|cells| cells.len() > 1).unwrap_or_else(|| split(true))
}

/// The header of a table: the names of its columns, and what separates them.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// In the order of the columns.
    pub names: Vec<String>,
    /// `None` if that is blanks.
    pub separator: Option<char>,
}

impl Header {
    /// The header that `line` is.
    pub fn new(line: &str) -> Self {
        let separator = ['\t', ';', '|', ','].into_iter().find(|&mark| line.contains(mark));
        let mut header = Self { names: Vec::new(), separator };
        header.names = header.split(&line.replace(" (", "(").replace(" [", "["));
        header
    }

    /// The cells of a row under it, empty ones included.
    pub fn split(&self, line: &str) -> Vec<String> {
        let bare = |cell: &str| cell.trim().trim_matches('"').trim().to_owned();
        match self.separator {
            Some(separator) => line.split(separator).map(bare).collect(),
            None => line.split_whitespace().map(bare).collect(),
        }
    }

    /// The unit that the name of a column ends in, as in `size (KiB)` or `start_us`, if it is one of a `T`.
    pub fn unit<T: std::str::FromStr>(&self, column: usize) -> Option<&str> {
        let word =
            self.names.get(column)?.split(|c: char| !c.is_alphabetic()).rfind(|word| !word.is_empty())?;
        format!("1{word}").parse::<T>().is_ok().then_some(word)
    }
}

/// The value in a cell, which is in `unit` unless it has one of its own.
pub fn in_unit<T: std::str::FromStr>(cell: &str, unit: &str) -> Result<T, T::Err> {
    if cell.ends_with(char::is_alphabetic) { cell.parse() } else { format!("{cell}{unit}").parse() }
}
