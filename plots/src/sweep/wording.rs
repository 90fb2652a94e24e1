//! Gives the settings of a sweep and their values the names and the order that a user has chosen.

use std::path::Path;

use collsim_experiments::{
    results::{FigureOptions, Origin, Results},
    split_list,
};
use collsim_sim_core::{InputError, excerpt};

use super::{
    setting::{Level, Setting},
    table::Table,
};

impl<'a> Table<'a> {
    /// All runs, under the names that their experiment gives.
    pub(crate) fn new(results: &'a Results) -> Self {
        Self::chosen(results, &FigureOptions::default(), &mut Vec::new())
            .expect("there is no condition to fail")
    }

    /// The runs of a figure, under its names and in its order. `remarks` gains the choices that have no effect.
    pub(super) fn chosen(
        results: &'a Results,
        options: &FigureOptions,
        remarks: &mut Vec<String>,
    ) -> Result<Self, InputError> {
        let mut table = Self::of_rows(results, results.rows().collect());
        let wording = Wording::new(&table, results.origin(), options, remarks);
        if !options.only.is_empty() {
            table = table.only(&options.only).map_err(|error| error.at("where"))?;
        }
        table.settings.iter_mut().for_each(|setting| wording.apply(setting, remarks));
        Ok(table)
    }
}

/// A setting's column, and one of its values unless the setting itself is meant.
type Target = (String, Option<String>);

/// The choices are matched with all runs, and may then be applied to some of them.
#[derive(Default)]
struct Wording {
    /// A later name replaces an earlier one.
    names: Vec<(Target, String)>,
    order: Vec<Target>,
}

impl Wording {
    /// A choice that matches nothing is only a remark, since a sweep may not have grown to that value yet.
    fn new(table: &Table, origin: &Origin, options: &FigureOptions, remarks: &mut Vec<String>) -> Self {
        let mut wording = Self::default();
        let stored = origin.names.iter().map(|(old, new)| Ok((old.as_str(), new.as_str())));
        for entry in stored.chain(options.names.iter().map(|entry| split_name(table, entry))) {
            match entry.and_then(|(old, new)| names(table, old.trim(), new.trim())) {
                Ok(names) => wording.names.extend(names),
                Err(_) if origin.missing > 0 => {}
                Err(error) => remarks.push(error.at("a name has no effect").to_string()),
            }
        }
        for list in &options.order {
            let named = list.split_once('=').filter(|(name, _)| table.setting(name).is_ok());
            let (prefix, values) =
                named.map_or((String::new(), &**list), |(name, rest)| (format!("{name}="), rest));
            for text in split_list(values) {
                match value(table, &format!("{prefix}{text}")) {
                    Ok(target) => wording.order.push(target),
                    Err(error) => remarks.push(error.at("an order has no effect").to_string()),
                }
            }
        }
        wording
    }

    fn apply(&self, setting: &mut Setting, remarks: &mut Vec<String>) {
        let column = setting.name.clone();
        let plain = setting.clone();
        for ((_, value), name) in self.names.iter().filter(|(target, _)| target.0 == column) {
            match value {
                None => setting.own_label = Some(name.clone()),
                Some(text) => plain.level_named(text).into_iter().for_each(|level| {
                    setting.levels[level].own_name = Some(name.clone());
                }),
            }
        }
        // Two series or panels of one name would be drawn as one.
        let names: Vec<_> = (0..setting.levels.len()).map(|level| setting.phrase(level)).collect();
        let is_shared = |level: usize| {
            setting.levels[level].own_name.is_some()
                && names.iter().filter(|name| **name == names[level]).count() > 1
        };
        if let Some(level) = (0..names.len()).find(|&level| is_shared(level)) {
            remarks.push(format!(
                "two values of {column} would both be called `{}`, so all keep their usual names",
                excerpt(&names[level])
            ));
            setting.levels = plain.levels.clone();
        }
        let first = self.order.iter().filter(|target| target.0 == column);
        let first: Vec<_> = first.filter_map(|(_, value)| plain.level_named(value.as_ref()?)).collect();
        setting.sort_levels(|level| first.iter().position(|&other| other == level).unwrap_or(first.len()));
    }
}

fn value(table: &Table, text: &str) -> Result<Target, InputError> {
    let (setting, level) = table.find_level(text)?;
    Ok((setting.name.clone(), Some(setting.levels[level].text.clone())))
}

/// What `new` names. An algorithm's name also serves for each choice of its parameters, as in `Swing (radix: 4)`.
fn names(table: &Table, old: &str, new: &str) -> Result<Vec<(Target, String)>, InputError> {
    let variant = |level: &Level| {
        let (algorithm, parameters) = level.text.split_once('(')?;
        let target = ("algorithm".to_owned(), Some(level.text.clone()));
        Path::new(algorithm).ends_with(old).then(|| (target, format!("{new} ({parameters}")))
    };
    let algorithms = table.setting("algorithm").into_iter().flat_map(|setting| &setting.levels);
    let mut names: Vec<_> = algorithms.filter_map(variant).collect();
    match table.setting(old).map(|setting| (setting.name.clone(), None)).or_else(|_| value(table, old)) {
        Ok(target) => names.push((target, new.to_owned())),
        Err(error) if names.is_empty() => return Err(error),
        Err(_) => {}
    }
    Ok(names)
}

/// `OLD=NEW`. Both may hold an `=` of their own, as in `ranks=16=P = 16`.
fn split_name<'a>(table: &Table, entry: &'a str) -> Result<(&'a str, &'a str), InputError> {
    let malformed =
        || InputError::new(format!("`{}` has no `=`", excerpt(entry))).fix("write it like native=Default");
    let (first, rest) = entry.split_once('=').ok_or_else(malformed)?;
    let of_setting = rest.split_once('=').filter(|_| table.setting(first).is_ok());
    Ok(of_setting.map_or((first, rest), |(value, new)| (&entry[..first.len() + 1 + value.len()], new)))
}
