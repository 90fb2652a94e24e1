//! Builds an HTML page piece by piece. All text enters through methods that escape it.

use crate::{
    Figure, Size,
    draw::{font_faces, text::escape},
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

/// Escaped, with its line breaks, and cut after `most` characters.
fn text(raw: &str, most: usize) -> String {
    let (kept, cut) = raw.char_indices().nth(most).map_or((raw, ""), |(end, _)| (&raw[..end], "…"));
    kept.lines().map(escape).collect::<Vec<_>>().join("\n") + cut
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

    pub(super) fn hint(&mut self, hint: &str) {
        if !hint.is_empty() {
            self.element("p", "hint", hint);
        }
    }

    pub(super) fn listing(&mut self, listing: &str) {
        self.body += &format!("<pre>{}</pre>\n", text(listing, LONGEST_LISTING));
    }

    /// A heading and its items, or nothing if there are none.
    pub(super) fn list(&mut self, heading: &str, items: impl ExactSizeIterator<Item = String>) {
        let count = items.len();
        if count > 0 {
            self.heading(heading);
            self.markup("<ul>\n");
            items.take(MOST_ITEMS).for_each(|item| self.element("li", "", &item));
            self.markup("</ul>\n");
            self.say_left_out(count, MOST_ITEMS);
        }
    }

    /// At most `most` rows. Without a `header`, the first cell of each row heads it.
    pub(super) fn table(
        &mut self,
        header: &[&str],
        rows: impl ExactSizeIterator<Item = Vec<String>>,
        most: usize,
    ) {
        let count = rows.len();
        self.markup("<div class=\"scroll\"><table>\n");
        if !header.is_empty() {
            self.markup("<tr>");
            header.iter().for_each(|name| self.element("th", "", name));
            self.markup("</tr>\n");
        }
        for row in rows.take(most) {
            self.markup("<tr>");
            for (column, cell) in row.iter().enumerate() {
                self.element(if header.is_empty() && column == 0 { "th" } else { "td" }, "", cell);
            }
            self.markup("</tr>\n");
        }
        self.markup("</table></div>\n");
        self.say_left_out(count, most);
    }

    fn say_left_out(&mut self, count: usize, most: usize) {
        if count > most {
            self.hint(&format!("{} more are not shown.", count - most));
        }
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
        let policy =
            "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; font-src data:";
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n\
             <title>{title}</title>\n<style>\n{}{}</style>\n</head>\n<body>\n{body}\
             <footer>Simulated by collsim {}.</footer>\n</body>\n</html>\n",
            include_str!("page.css"),
            font_faces(&drawn),
            env!("CARGO_PKG_VERSION"),
        )
    }
}
