//! Reads the MCA parameters of an `mca-params.conf`, and keeps track of which of them were used.

use std::collections::BTreeMap;

use collsim_sim_core::InputError;

use super::{Source, numbers::Numbers};

/// What begins the name of a parameter in the environment.
const EXPORTED: &str = "OMPI_MCA_";

/// A parameter's value, and where it stands.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub(super) line: usize,
    pub(super) text: &'a str,
}

pub(super) struct McaParameters<'a> {
    /// Those that nobody has asked for yet. Of several with one name the last counts.
    unused: BTreeMap<&'a str, Value<'a>>,
    asked: Vec<String>,
    pub(super) source: &'a mut Source,
}

/// The lines that are no comments, with their numbers.
fn statements(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let mut in_block = false;
    text.lines().map(str::trim).zip(1..).filter(move |(line, _)| {
        let is_comment =
            in_block || line.is_empty() || ["#", "//", "/*"].iter().any(|mark| line.starts_with(mark));
        in_block = (in_block || line.starts_with("/*")) && !line.contains("*/");
        !is_comment
    })
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

/// The names and values on a line: `name = value`, a shell's `export`, or any number of `--mca name value` and
/// `-x name=value`, which may be those of a whole `mpirun` command.
fn assignments(line: &str) -> Option<Vec<(&str, &str)>> {
    let (mut words, mut found) =
        (line.split_whitespace().take_while(|word| !word.starts_with('#')), Vec::new());
    let program = words.clone().next()?.rsplit('/').next()?;
    let is_command = ["mpirun", "mpiexec"].iter().any(|launcher| program.split('.').next() == Some(launcher));
    if let Some(exports) = words.clone().skip(1).map(|word| word.split_once('=')).collect::<Option<_>>()
        && program == "export"
    {
        return Some(exports);
    } else if !line.starts_with('-') && !is_command {
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
        return is_name(name.trim()).then(|| vec![(name.trim(), value.trim())]);
    }
    while let Some(word) = words.next() {
        match word {
            "-mca" | "--mca" => found.push((words.next()?, words.next()?.trim_matches(['"', '\'']))),
            "-x" | "--x" => {
                found.extend(words.next()?.split_once('=').filter(|(name, _)| name.starts_with(EXPORTED)))
            }
            _ if is_command => {}
            _ => return None,
        }
    }
    Some(found)
}

/// Whether `text` begins as a file of parameters does, and not as one of rules.
pub(in crate::collectives::selection) fn holds_parameters(text: &str) -> bool {
    statements(text).next().is_some_and(|(line, _)| assignments(line).is_some())
}

impl<'a> McaParameters<'a> {
    pub(super) fn read(text: &'a str, source: &'a mut Source) -> Result<Self, InputError> {
        let mut unused = BTreeMap::new();
        for (statement, line) in statements(text) {
            let unreadable = || {
                source
                    .error(line, "this line sets no parameter")
                    .fix("write `name = value`, or begin it with `#`")
            };
            for (name, mut text) in assignments(statement).ok_or_else(unreadable)? {
                if name.starts_with(EXPORTED) {
                    text = text.trim_matches(['"', '\'']);
                }
                unused.insert(name.strip_prefix(EXPORTED).unwrap_or(name), Value { line, text });
            }
        }
        Ok(Self { unused, asked: Vec::new(), source })
    }

    /// Where a parameter stands, if nobody has asked for it yet.
    pub(super) fn line_of(&self, name: &str) -> Option<usize> {
        self.unused.get(name).map(|value| value.line)
    }

    fn take(&mut self, name: &str) -> Option<Value<'a>> {
        self.asked.push(name.to_owned());
        self.unused.remove(name).filter(|value| !value.text.is_empty())
    }

    /// Open MPI takes quotes and a comment for a part of the value, and then keeps its default.
    pub(super) fn text(&mut self, name: &str) -> Result<Option<Value<'a>>, InputError> {
        let Some(Value { line, text }) = self.take(name) else { return Ok(None) };
        if text.starts_with(['"', '\'']) || text.split_whitespace().any(|word| word.starts_with('#')) {
            let cause = format!("Open MPI would take all of `{text}` as the value of {name}, and not use it");
            let fix = "write the bare value, and a comment on a line of its own";
            return Err(self.source.error(line, cause).fix(fix));
        }
        Ok(Some(Value { line, text }))
    }

    /// A number as C writes it, with `k`, `m` or `g` for a power of 1,024. Open MPI skips whatever follows.
    pub(super) fn integer(&mut self, name: &str) -> Result<Option<i32>, InputError> {
        let Some(Value { line, text }) = self.take(name) else { return Ok(None) };
        let bare = text.split('#').next().unwrap_or_default().trim_end().to_ascii_lowercase();
        let scaled = Numbers::new(&bare).next().and_then(|number| {
            let unit = bare.strip_prefix(number.text)?.trim_end_matches(['i', 'b']);
            let power = ["", "k", "m", "g"].iter().position(|&known| known == unit)?;
            i32::try_from(number.value.checked_mul(1 << (10 * power))?).ok()
        });
        let cause = format!("Open MPI would misread `{text}` as the value of {name}");
        scaled
            .map(Some)
            .ok_or_else(|| self.source.error(line, cause).fix("write a number such as 8192 or 8k"))
    }

    /// A number of things. Open MPI takes one below zero as none.
    pub(super) fn count(&mut self, name: &str) -> Result<Option<u32>, InputError> {
        Ok(self.integer(name)?.map(|value| value.max(0).unsigned_abs()))
    }

    pub(super) fn flag(&mut self, name: &str) -> Result<bool, InputError> {
        let Some(Value { line, text }) = self.text(name)? else { return Ok(false) };
        match (text.parse::<i64>(), text.to_ascii_lowercase().as_str()) {
            (Ok(number), _) => Ok(number != 0),
            (_, "t" | "true" | "enabled" | "yes" | "y") => Ok(true),
            (_, "f" | "false" | "disabled" | "no" | "n") => Ok(false),
            _ => Err(self.source.error(line, format!("{name} cannot be `{text}`")).fix("write 0 or 1")),
        }
    }

    /// The line, and the position among `choices` of the one that the parameter names or numbers.
    pub(super) fn choice(
        &mut self,
        name: &str,
        choices: &[&str],
    ) -> Result<Option<(usize, usize)>, InputError> {
        let Some(Value { line, text }) = self.text(name)? else { return Ok(None) };
        let named = choices.iter().position(|choice| choice.eq_ignore_ascii_case(text));
        let position = named.or(text.parse().ok()).filter(|&position| position < choices.len());
        position.map(|position| Some((line, position))).ok_or_else(|| {
            let listed: Vec<_> =
                choices.iter().zip(0..).map(|(choice, id)| format!("{id} {choice}")).collect();
            let cause = format!("{name} cannot be `{text}`: Open MPI would complain and keep its default");
            self.source.error(line, cause).fix(format!("use {}", listed.join(", ")))
        })
    }

    /// Warns of the parameters that nobody has asked for.
    pub(super) fn finish(self) {
        let (choosing, others): (Vec<_>, Vec<_>) =
            self.unused.iter().partition(|(name, _)| name.starts_with("coll_"));
        for (name, value) in choosing {
            let is_near = |asked: &&String| asked.len().abs_diff(name.len()) < 3;
            let near = collsim_sim_core::nearest(name, self.asked.iter().filter(is_near).map(String::as_str));
            let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            self.source.warn(value.line, format!("`{name}` has no effect in collsim{hint}"));
        }
        if let Some(first) = others.iter().map(|(_, value)| value.line).min() {
            let names: Vec<_> = others.iter().take(8).map(|(name, _)| **name).collect();
            let more = if others.len() > names.len() { " and more" } else { "" };
            let text = format!("collsim reads only the choice of algorithms, not {}{more}", names.join(", "));
            self.source
                .warn(first, text + if names.contains(&"pml") { "; for `pml`, use --transport" } else { "" });
        }
    }
}
