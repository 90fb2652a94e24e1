//! Builds an HTML page piece by piece. All text enters through methods that escape it.

use crate::{
    Figure, Size,
    draw::{
        font_faces,
        text::{abridged, escape},
    },
};

/// Bounds on what one list or table and one text may add to a page.
const MOST_ITEMS: usize = 60;
const LONGEST_TEXT: usize = 2_000;
const LONGEST_LISTING: usize = 40_000;

pub(super) struct Html {
    title: String,
    body: String,
    /// The figures' markup, whose characters the embedded font must hold.
    drawn: String,
}

/// What has become of a line between two texts.
pub(super) enum Change {
    Kept,
    Removed,
    Added,
}

/// A path as a link, which names nothing but that path.
fn link_to(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/.-_".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

/// Escaped, with its line breaks, and cut after `most` characters.
fn text(raw: &str, most: usize) -> String {
    abridged(raw, most).lines().map(|line| escape(&line.replace('\t', "    "))).collect::<Vec<_>>().join("\n")
}

impl Html {
    pub(super) fn new(title: &str) -> Self {
        let mut page = Self { title: text(title, 200), body: String::new(), drawn: String::new() };
        page.element("h1", "", title);
        page
    }

    fn element(&mut self, tag: &'static str, class: &'static str, content: &str) {
        let class = if class.is_empty() { String::new() } else { format!(" class=\"{class}\"") };
        self.body += &format!("<{tag}{class}>{}</{tag}>\n", text(content, LONGEST_TEXT));
    }

    pub(super) fn markup(&mut self, markup: &'static str) {
        self.body += markup;
    }

    pub(super) fn heading(&mut self, heading: &str) {
        self.element("h2", "", heading);
    }

    pub(super) fn verdict(&mut self, is_good: bool, words: &str) {
        self.element("p", if is_good { "verdict" } else { "verdict failed" }, words);
    }

    /// Paragraphs, parted by empty lines.
    pub(super) fn prose(&mut self, prose: &str) {
        for paragraph in prose.split("\n\n").filter(|paragraph| !paragraph.trim().is_empty()).take(MOST_ITEMS)
        {
            self.element("p", "", paragraph);
        }
    }

    /// A heading and its paragraphs, or nothing if there are none.
    pub(super) fn section(&mut self, heading: &str, prose: &str) {
        if !prose.trim().is_empty() {
            self.heading(heading);
            self.prose(prose);
        }
    }

    /// A part that the reader opens.
    pub(super) fn fold(&mut self, summary: &str, content: impl FnOnce(&mut Self)) {
        self.markup("<details>");
        self.element("summary", "", summary);
        content(self);
        self.markup("</details>\n");
    }

    pub(super) fn hint(&mut self, hint: &str) {
        if !hint.is_empty() {
            self.element("p", "hint", hint);
        }
    }

    pub(super) fn listing(&mut self, listing: &str) {
        self.body += &format!("<pre>{}</pre>\n", text(listing, LONGEST_LISTING));
    }

    /// The lines of a text, each with what has become of it.
    pub(super) fn changes(&mut self, lines: impl Iterator<Item = (Change, String)>) {
        self.markup("<div class=\"changes\">");
        for (change, line) in lines {
            match change {
                Change::Kept => self.element("div", "", &format!("  {line}")),
                Change::Removed => self.element("del", "", &format!("- {line}")),
                Change::Added => self.element("ins", "", &format!("+ {line}")),
            }
        }
        self.markup("</div>\n");
    }

    /// As [`Self::list`], where each item that is an address on the web is a link.
    pub(super) fn links(&mut self, heading: &str, items: &[String]) {
        if !items.is_empty() {
            self.heading(heading);
            self.markup("<ul>\n");
            for item in items {
                let is_address = ["http://", "https://"].iter().any(|start| item.starts_with(start));
                match escape(item) {
                    address if is_address && !item.contains(' ') => {
                        self.body +=
                            &format!("<li><a href=\"{address}\" rel=\"noreferrer\">{address}</a></li>\n");
                    }
                    _ => self.element("li", "", item),
                }
            }
            self.markup("</ul>\n");
        }
    }

    /// A heading and its items, or nothing if there are none.
    pub(super) fn list(&mut self, heading: &str, items: impl ExactSizeIterator<Item = String>) {
        let count = items.len();
        if count > 0 {
            self.heading(heading);
            self.markup("<ul>\n");
            items.take(MOST_ITEMS).for_each(|item| self.element("li", "", &item));
            self.markup("</ul>\n");
        }
        if count > MOST_ITEMS {
            self.hint(&format!("{} more are not shown.", count - MOST_ITEMS));
        }
    }

    /// At most `most` rows. Without a `header`, the first cell of each row heads it.
    pub(super) fn table(
        &mut self,
        header: &[&str],
        rows: impl ExactSizeIterator<Item = Vec<String>>,
        most: usize,
    ) {
        self.linked_table(header, rows.map(|row| (None, row)), most);
    }

    /// The same, where the first cell of a row may link to a file beside the page.
    pub(super) fn linked_table(
        &mut self,
        header: &[&str],
        rows: impl ExactSizeIterator<Item = (Option<String>, Vec<String>)>,
        most: usize,
    ) {
        let (count, mut columns) = (rows.len(), 1);
        self.markup("<div class=\"scroll\"><table>\n");
        if !header.is_empty() {
            self.markup("<tr>");
            header.iter().for_each(|name| self.element("th", "", name));
            self.markup("</tr>\n");
        }
        for (link, row) in rows.take(most) {
            columns = row.len();
            self.markup("<tr>");
            for (column, cell) in row.iter().enumerate() {
                match link.as_deref().filter(|_| column == 0) {
                    Some(path) => {
                        self.body += &format!("<td><a href=\"{}\">{}</a></td>", link_to(path), escape(cell))
                    }
                    None => {
                        self.element(if header.is_empty() && column == 0 { "th" } else { "td" }, "", cell)
                    }
                }
            }
            self.markup("</tr>\n");
        }
        if count > most {
            // As a row, it is also in the file that is saved.
            let left_out = count - most;
            self.body += &format!(
                "<tr><td class=\"hint\" colspan=\"{columns}\">{left_out} more are not shown.</td></tr>\n"
            );
        }
        self.markup("</table></div>\n");
    }

    pub(super) fn figure(&mut self, figure: &Figure) {
        let svg = figure.svg();
        let class = if figure.size == Size::OneColumn { " class=\"half\"" } else { "" };
        self.body += &format!("<figure{class}>{svg}</figure>");
        self.drawn += &svg;
    }

    /// A script, after the JSON that it finds under the id `data`.
    pub(super) fn script(&mut self, data: &impl serde::Serialize, script: &'static str) {
        let json = serde_json::to_string(data).expect("plain data has a JSON form").replace('<', "\\u003c");
        self.body += &format!(
            "<script id=\"data\" type=\"application/json\">{json}</script>\n<script>\n{script}</script>\n"
        );
    }

    pub(super) fn finish(self) -> String {
        let Self { title, body, drawn } = self;
        let policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; font-src data:; img-src data:";
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n\
             <title>{title}</title>\n<style>\n{}</style>\n<style id=\"fonts\">\n{}</style>\n</head>\n<body>\n{body}<script>\n{}</script>\n\
             <footer>Simulated by collsim {}.</footer>\n</body>\n</html>\n",
            include_str!("page.css"),
            font_faces(&drawn),
            include_str!("save.js"),
            env!("CARGO_PKG_VERSION"),
        )
    }
}
