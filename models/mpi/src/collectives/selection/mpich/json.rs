//! Parses nested JSON objects as MPICH's parser, json-c, does. Unlike a strict parser it takes comments, single quotes
//! and trailing commas, and ignores what follows the outermost object. Each key keeps its line.

use std::collections::BTreeMap;

use collsim_sim_core::InputError;

use crate::collectives::selection::source::Source;

/// json-c refuses objects that are nested deeper.
const MAX_DEPTH: usize = 32;

#[derive(Debug)]
pub(super) struct Member {
    pub(super) key: String,
    pub(super) line: usize,
    /// `None` for a value that is no object.
    pub(super) members: Option<Vec<Member>>,
}

pub(super) fn read(text: &str, source: &mut Source) -> Result<Vec<Member>, InputError> {
    let mut parser = Parser { rest: text, line: 1, source };
    let members = parser.object(1)?;
    parser.skip_blanks();
    if !parser.rest.is_empty() {
        parser.source.warn(parser.line, "MPICH ignores the rest: the outermost object has ended");
    }
    Ok(members)
}

struct Parser<'a> {
    rest: &'a str,
    line: usize,
    source: &'a mut Source,
}

impl<'a> Parser<'a> {
    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += taken.matches('\n').count();
        taken
    }

    fn skip_blanks(&mut self) {
        loop {
            self.advance(self.rest.len() - self.rest.trim_ascii_start().len());
            let end = match self.rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return,
            };
            self.advance(self.rest[2..].find(end).map_or(self.rest.len(), |at| 2 + at + end.len()));
        }
    }

    fn accept(&mut self, symbol: char) -> bool {
        self.skip_blanks();
        let found = self.rest.starts_with(symbol);
        self.advance(usize::from(found));
        found
    }

    fn expected(&self, what: &str) -> InputError {
        let found = self.rest.chars().next().map_or("the end".into(), |c| format!("`{}`", c.escape_debug()));
        self.source
            .error(self.line, format!("MPICH would crash on this JSON: expected {what}, found {found}"))
    }

    fn object(&mut self, depth: usize) -> Result<Vec<Member>, InputError> {
        if !self.accept('{') {
            return Err(self.expected("`{`"));
        }
        if depth > MAX_DEPTH {
            return Err(self
                .source
                .error(self.line, format!("MPICH would crash: it nests at most {MAX_DEPTH} objects")));
        }
        let mut members: Vec<Member> = Vec::new();
        let mut places = BTreeMap::new();
        while !self.accept('}') {
            let member = self.member(depth)?;
            let place = *places.entry(member.key.clone()).or_insert(members.len());
            if let Some(earlier) = members.get_mut(place) {
                self.source
                    .warn(member.line, format!("this key replaces the same one on line {}", earlier.line));
                *earlier = member;
            } else {
                members.push(member);
            }
            if !self.accept(',') && !self.rest.starts_with('}') {
                return Err(self.expected("`,` or `}`"));
            }
        }
        Ok(members)
    }

    fn member(&mut self, depth: usize) -> Result<Member, InputError> {
        let line = self.line;
        let key = self.string()?;
        if !self.accept(':') {
            return Err(self.expected("`:`"));
        }
        self.skip_blanks();
        if self.rest.starts_with('{') {
            return Ok(Member { key, line, members: Some(self.object(depth + 1)?) });
        }
        let word = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c));
        if self.advance(word.unwrap_or(self.rest.len())).is_empty() {
            self.string().map_err(|_| self.expected("an object"))?;
        }
        Ok(Member { key, line, members: None })
    }

    fn string(&mut self) -> Result<String, InputError> {
        let Some(quote) = self.rest.chars().next().filter(|c| "\"'".contains(*c)) else {
            return Err(self.expected("a key in quotes"));
        };
        let mut escaped = false;
        let length = self.rest[1..].find(|c| {
            let ends = c == quote && !escaped;
            escaped = c == '\\' && !escaped;
            ends
        });
        let length =
            length.ok_or_else(|| self.source.error(self.line, "MPICH would crash: a quote is left open"))?;
        let inner = &self.advance(length + 2)[1..=length];
        Ok(serde_json::from_str(&format!("\"{inner}\"")).unwrap_or_else(|_| inner.to_owned()))
    }
}
