//! Reads Intel MPI's variables from a file of assignments, a job script or a command line.

use std::{collections::BTreeMap, ops::RangeInclusive};

use collsim_sim_core::InputError;
use collsim_spec::{Collective, Library};

use super::{PREFIX, Rule, Settings, catalog::Menu};
use crate::collectives::selection::source::Source;

const IGNORED: &str = "Intel MPI would ignore this variable";
const ALL: RangeInclusive<u64> = 0..=u64::MAX;

/// A variable and its value, as in `export NAME=VALUE`, `setenv NAME VALUE` or `-genv NAME VALUE`. After `unset` it is empty.
pub(in crate::collectives::selection) struct Assignment<'a> {
    line: usize,
    pub(in crate::collectives::selection) name: &'a str,
    pub(in crate::collectives::selection) value: &'a str,
    /// Whether a shell would take the rest of the value for another command.
    is_cut: bool,
}

pub(in crate::collectives::selection) fn assignments(text: &str) -> impl Iterator<Item = Assignment<'_>> {
    text.lines().zip(1..).flat_map(|(text, line)| {
        let is_comment = |&(at, _): &(usize, &str)| at == 0 || text[..at].ends_with(char::is_whitespace);
        let code = &text[..text.match_indices('#').find(is_comment).map_or(text.len(), |(at, _)| at)];
        let code = if code.split_whitespace().next() == Some("echo") { "" } else { code };
        code.match_indices(PREFIX).filter_map(move |(at, _)| assignment(&code[..at], &code[at..], line))
    })
}

fn assignment<'a>(before: &str, text: &'a str, line: usize) -> Option<Assignment<'a>> {
    let (name, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()));
    if before.trim_start().starts_with("unset") {
        return Some(Assignment { line, name, value: "", is_cut: false });
    }
    let takes_two_words =
        ["-genv", "-env", "setenv"].contains(&before.split_whitespace().next_back().unwrap_or(""));
    let rest = match rest.trim_start().strip_prefix('=') {
        Some(rest) => rest.trim_start(),
        None => Some(rest.trim_start()).filter(|_| takes_two_words)?,
    };
    if let Some(quote) = rest.chars().next().filter(|c| "\"'".contains(*c)) {
        return Some(Assignment { line, name, value: rest[1..].split(quote).next()?, is_cut: false });
    }
    // The quotes may stand round the whole assignment.
    let is_quoted = before.ends_with(['"', '\'']);
    let value = rest.split([' ', '\t', '"', '\'']).next()?.trim_end_matches(';');
    Some(Assignment { line, name, value, is_cut: !is_quoted && value.contains(';') })
}

/// The variables that a shell script assigns on lines of their own and never exports, with those lines.
fn unexported(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let passes_on = move |name: &str| {
        text.lines().map(str::trim).any(|line| {
            line.contains(name) && !line.starts_with(name)
                || line.starts_with("set -a")
                || line.ends_with("allexport")
        })
    };
    let script = if text.starts_with("#!") { text } else { "" };
    script.lines().zip(1..).filter_map(move |(code, line)| {
        let [word] =
            code.split_whitespace().take_while(|word| !word.starts_with('#')).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (name, _) = word.split_once('=')?;
        (name.starts_with(PREFIX) && !passes_on(name)).then_some((name, line))
    })
}

impl Settings {
    pub(in crate::collectives::selection) fn read(
        library: Library,
        text: &str,
        source: &mut Source,
    ) -> Result<Self, InputError> {
        let mut settings = Self { library, rules: BTreeMap::new(), radixes: BTreeMap::new() };
        for assignment in assignments(text) {
            settings
                .set(&assignment, source)
                .map_err(|error| error.at(assignment.name).at_line(&source.name, assignment.line))?;
        }
        for (name, line) in unexported(text) {
            source.warn(
                line,
                format!("the script does not export {name}, so MPI will not see it; collsim applies it"),
            );
        }
        for (_, line) in text
            .lines()
            .zip(1..)
            .filter(|(text, _)| text.split('#').next().is_some_and(|code| code.contains("I_MPI_TUNING_BIN")))
        {
            source.warn(
                line,
                "collsim cannot read the file of I_MPI_TUNING_BIN, and simulates the job without it",
            );
        }
        let has_content = text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'));
        if has_content && assignments(text).next().is_none() {
            let fix = format!(
                "write lines such as `export {PREFIX}BCAST=1`, or choose the library whose file it is with --library"
            );
            return Err(source.error(1, format!("the file sets no {PREFIX} variable of Intel MPI")).fix(fix));
        }
        Ok(settings)
    }

    fn set(
        &mut self,
        &Assignment { line, name, value, is_cut }: &Assignment,
        source: &mut Source,
    ) -> Result<(), InputError> {
        let variable = |collective: Collective| format!("{PREFIX}{}", collective.name().to_uppercase());
        let named =
            |name: &str| Collective::ALL.iter().copied().find(|&collective| variable(collective) == name);
        if is_cut {
            source.warn(line, "put the value in quotes: a shell ends the command at its first `;`");
        }
        if value.is_empty()
            && let Some(collective) = name.strip_suffix("_KN_RADIX").and_then(named)
        {
            self.radixes.remove(&collective);
        } else if let Some(collective) = named(name) {
            let rules = rules(Menu::of(self.library, collective), collective, value)?;
            if !Menu::of(self.library, collective).size.follows_size()
                && rules.iter().any(|rule| rule.sizes != ALL)
            {
                source.warn(
                    line,
                    format!("{collective} has no message size, so collsim goes by the ranks alone"),
                );
            }
            if let Some((earlier, _)) = self.rules.insert(collective, (line, rules)) {
                source.warn(line, format!("this replaces the value on line {earlier}"));
            }
        } else if let Some(collective) = name.strip_suffix("_KN_RADIX").and_then(named) {
            let radix = value.parse().ok().filter(|&radix| radix > 1);
            let error =
                || InputError::new(format!("`{value}` is no radix")).fix("give a number of 2 or more");
            self.radixes.insert(collective, radix.ok_or_else(error)?);
        } else {
            let stem = &name[PREFIX.len()..];
            let is_of = |stem: &str| {
                Collective::ALL.iter().any(|collective| {
                    stem.strip_prefix(&collective.name().to_uppercase())
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
                })
            };
            if !(is_of(stem)
                || stem.strip_prefix('I').is_some_and(is_of)
                || stem.starts_with("FAILURE_")
                || stem.starts_with("SENDRECV_"))
            {
                return Err(InputError::unknown(
                    "variable",
                    name,
                    Collective::ALL.iter().copied().map(variable),
                ));
            }
            source.warn(line, format!("collsim has no model of {name}"));
        }
        Ok(())
    }
}

/// From `NUMBER[:CONDITION,...][;...]`, where a condition is `SIZES`, `SIZES@RANKS` or `@RANKS`. An algorithm without
/// conditions takes what the others leave.
fn rules(menu: &Menu, collective: Collective, value: &str) -> Result<Vec<Rule>, InputError> {
    let mut rules = Vec::new();
    for setting in value.split(';').filter(|setting| !setting.trim().is_empty()) {
        let (number, conditions) = setting.split_once(':').unwrap_or((setting, ""));
        let number = whole(number)?;
        if number > menu.highest {
            menu.algorithm(collective, number).map_err(|error| error.at(IGNORED))?;
        }
        for condition in conditions.split(',') {
            let (sizes, ranks) = condition.split_once('@').unwrap_or((condition, ""));
            rules.push(Rule { number, sizes: range(sizes)?, ranks: range(ranks)? });
        }
    }
    rules.sort_by_key(|rule| rule.sizes == ALL && rule.ranks == ALL);
    Ok(rules)
}

fn range(text: &str) -> Result<RangeInclusive<u64>, InputError> {
    if text.trim().is_empty() {
        return Ok(ALL);
    }
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = whole(first)?..=whole(last)?;
    if range.is_empty() {
        return Err(InputError::new(format!("the range `{text}` is empty")).fix("put its lower end first"));
    }
    Ok(range)
}

fn whole(text: &str) -> Result<u64, InputError> {
    text.trim().parse().map_err(|_| {
        InputError::new(format!("expected a whole number, not `{}`", collsim_sim_core::excerpt(text)))
            .fix("write it like `2:0-1024@8-16;1`, with sizes in bytes")
    })
}
