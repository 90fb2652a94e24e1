//! Lays out columns of text under a header.

use std::fmt;

use textwrap::core::display_width;

use crate::output::BOLD;

/// Columns of text under a header. The first is set to the left and the others to the right.
pub(crate) struct Table {
    rows: Vec<Vec<String>>,
    left_aligned: usize,
}

impl Table {
    pub(crate) fn new(header: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        Self {
            rows: vec![header.into_iter().map(|title| format!("{BOLD}{title}{BOLD:#}")).collect()],
            left_aligned: 1,
        }
    }

    /// Sets the first `columns` to the left.
    pub(crate) fn left_aligned(self, columns: usize) -> Self {
        Self { left_aligned: columns, ..self }
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) {
        self.rows.push(cells.into_iter().map(|cell| cell.to_string()).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| {
            self.rows.iter().filter_map(|row| row.get(column)).map(|cell| display_width(cell)).max()
        };
        let widths: Vec<_> = (0..).map_while(width).collect();
        for row in &self.rows {
            let padded = |(column, cell): (usize, &String)| {
                let padding = " ".repeat(widths[column] - display_width(cell));
                if column < self.left_aligned {
                    format!("{cell}{padding}")
                } else {
                    format!("{padding}{cell}")
                }
            };
            writeln!(f, "{}", row.iter().enumerate().map(padded).collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}
