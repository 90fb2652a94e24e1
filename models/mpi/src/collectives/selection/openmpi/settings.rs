//! Holds all that steers Open MPI's choice: a rules file, forced algorithms, and the settings of `han`.

use std::collections::BTreeMap;

use collsim_sim_core::{Bytes, InputError};
use collsim_spec::{Collective, Library, Parameters};

use super::{
    RulesFile,
    catalog::{Menu, release},
    han::{self, Han},
    mca::{McaParameters, holds_parameters},
};
use crate::collectives::{
    Problem,
    selection::{
        Choice,
        finder::{Finder, Found},
        source::Source,
        table::{Name, choice, default_choice},
    },
};

/// The defaults of `coll_tuned_init_chain_fanout`, and of the priorities of three components.
const FORCED_CHAINS: u32 = 4;
const BASIC_PRIORITY: i32 = 10;
const TUNED_PRIORITY: i32 = 30;
const HAN_PRIORITY: i32 = 35;

#[derive(Debug)]
pub(in crate::collectives::selection) struct Settings {
    library: Library,
    rules: Option<(RulesFile, Source)>,
    forced: BTreeMap<Collective, Forced>,
    /// What an algorithm reads from a parameter of its own, whoever has chosen it.
    global: BTreeMap<Collective, Parameters>,
    pub(in crate::collectives::selection) han: Han,
}

#[derive(Debug)]
struct Forced {
    line: usize,
    name: &'static Name,
    parameters: Parameters,
}

impl Settings {
    /// Reads a rules file or an `mca-params.conf`.
    pub(in crate::collectives::selection) fn read(
        library: Library,
        text: &str,
        finder: Finder,
        source: &mut Source,
    ) -> Result<Self, InputError> {
        let (forced, global) = Default::default();
        let mut settings = Self { library, rules: None, forced, global, han: Han::default() };
        if holds_parameters(text) {
            let mut parameters = McaParameters::read(text, source)?;
            let has_han = components(library, &mut parameters)?;
            settings.han = if has_han { Han::of_parameters(&mut parameters, finder)? } else { Han::off() };
            settings.read_tuned(&mut parameters, finder)?;
            parameters.finish();
            return Ok(settings);
        }
        if let Some(index) =
            text.lines().position(|line| line.trim_start().starts_with("global_communicator"))
        {
            let error = source.error(index + 1, "this is a rules file of `han`, which cannot be given alone");
            return Err(
                error.fix("give the rules file that it goes with, or an mca-params.conf that names it")
            );
        }
        settings.rules = Some((RulesFile::read(library, text, source)?, Source::new(source.name.clone())));
        if let Some(found) = finder.split_file(text, han::ENDING, source)?.filter(|_| han::is_in(library)) {
            settings.han.read_file(found, source)?;
        }
        Ok(settings)
    }

    fn read_tuned(&mut self, given: &mut McaParameters, finder: Finder) -> Result<(), InputError> {
        let is_dynamic = given.flag("coll_tuned_use_dynamic_rules")?;
        let chains = given.count("coll_tuned_init_chain_fanout")?.unwrap_or(FORCED_CHAINS);
        for (collective, menu) in
            Collective::ALL.iter().filter_map(|&c| Some((c, Menu::of(self.library, c)?)))
        {
            let name = format!("coll_tuned_{collective}_algorithm");
            let choices: Vec<_> =
                ["ignore"].into_iter().chain(menu.algorithms.iter().map(Name::own)).collect();
            let chosen = given.choice(&name, &choices)?.filter(|&(_, id)| id > 0);
            let parameters = Parameters {
                segment: given.count(&format!("{name}_segmentsize"))?.map(|bytes| Bytes(bytes.into())),
                fanout: given.count(&format!("{name}_chain_fanout"))?.or(Some(chains)),
                requests: given.count(&format!("{name}_max_requests"))?,
                ..Parameters::default()
            };
            // No algorithm reads it.
            given.count(&format!("{name}_tree_fanout"))?;
            let mut global = Parameters::default();
            match collective {
                Collective::Bcast => global.radix = given.count(&format!("{name}_knomial_radix"))?,
                Collective::Alltoall | Collective::Scatter => global.requests = parameters.requests,
                _ => {}
            }
            self.global.extend((global != Parameters::default()).then_some((collective, global)));
            let forced = chosen.map(|(line, id)| Forced { line, name: &menu.algorithms[id - 1], parameters });
            self.forced.extend(forced.map(|forced| (collective, forced)));
        }
        let file = given.text("coll_tuned_dynamic_rules_filename")?;
        if !is_dynamic {
            let lines = self.forced.values().map(|forced| forced.line).chain(file.map(|file| file.line));
            for line in lines {
                given.source.warn(line, "this has no effect without `coll_tuned_use_dynamic_rules = 1`");
            }
            self.forced.clear();
        } else if let Some(file) = file {
            let Found { text, mut source } = finder.named(file.text, file.line, given.source)?;
            let rules = RulesFile::read(self.library, &text, &mut source)?;
            for (collective, forced) in self.forced.iter().filter(|(c, _)| rules.collectives.contains_key(c))
            {
                let text = match release(self.library).forced_beats_rules {
                    true => {
                        format!("this algorithm wins over the rules for {collective}, which have no effect")
                    }
                    false => {
                        format!("the rules for {collective} win over this algorithm wherever they name one")
                    }
                };
                given.source.warn(forced.line, text);
            }
            given.source.warnings.append(&mut source.warnings);
            self.rules = Some((rules, source));
        }
        Ok(())
    }

    /// What `tuned` runs for `call`, unless that is its default choice.
    pub(in crate::collectives::selection) fn choose(
        &self,
        call: &Problem,
        source: &Source,
    ) -> Result<Option<Choice>, InputError> {
        // `libnbc` reads no rules, and `tuned` takes no communicator of one rank.
        let Some(menu) =
            Menu::of(self.library, call.collective).filter(|_| !call.nonblocking && call.ranks() > 1)
        else {
            return Ok(None);
        };
        let forced = self.forced.get(&call.collective);
        let rules =
            self.rules.as_ref().filter(|_| forced.is_none() || !release(self.library).forced_beats_rules);
        let mut chosen = rules.map(|(rules, source)| rules.choose(call, source)).transpose()?.flatten();
        if let Some(&Forced { line, name, parameters }) = forced.filter(|_| chosen.is_none()) {
            menu.check(name, call)
                .map_err(|cause| source.error(line, cause).fix("force another algorithm"))?;
            chosen = Some(choice(self.library, name, parameters));
        }
        let Some(global) = self.global.get(&call.collective) else { return Ok(chosen) };
        let has_own_requests = call.collective == Collective::Alltoall && chosen.is_some();
        let mut chosen = chosen.unwrap_or_else(|| default_choice(self.library, call));
        // A rule for alltoall brings its own limit. Only from version 5 on is the parameter its default.
        let takes_default =
            release(self.library).reads_versioned_rules && chosen.parameters.requests == Some(0);
        if !has_own_requests || takes_default {
            chosen.parameters = global.or(chosen.parameters);
        }
        Ok(Some(chosen))
    }
}

/// Whether `han` takes calls before `tuned`. Refuses settings that leave no `tuned`.
fn components(library: Library, given: &mut McaParameters) -> Result<bool, InputError> {
    let list = given.text("coll")?;
    let has = |component: &str| {
        list.is_none_or(|list| {
            let is_listed = list.text.trim_start_matches('^').split(',').any(|name| name.trim() == component);
            is_listed != list.text.starts_with('^')
        })
    };
    let line = list.map_or(1, |list| list.line);
    if !has("tuned") {
        let error = given.source.error(line, "collsim has no model of Open MPI without `tuned`");
        return Err(error.fix("leave `tuned` among the components of `coll`"));
    }
    for rival in ["hcoll", "ucc"] {
        if given.flag(&format!("coll_{rival}_enable"))? && has(rival) {
            given
                .source
                .warn(line, format!("collsim has no model of `{rival}`, and simulates the job without it"));
        }
    }
    let priority_line = given.line_of("coll_tuned_priority").or(given.line_of("coll_basic_priority"));
    let (han, tuned) = (given.integer("coll_han_priority")?, given.integer("coll_tuned_priority")?);
    let basic = given.integer("coll_basic_priority")?.unwrap_or(BASIC_PRIORITY);
    if has("basic") && tuned.unwrap_or(TUNED_PRIORITY) < basic {
        let error = given.source.error(
            priority_line.unwrap_or(line),
            "`basic` would take the calls of `tuned`, and collsim has no model of that",
        );
        return Err(error.fix("keep coll_tuned_priority above coll_basic_priority, which is 10 by default"));
    }
    let default = if han::is_in(library) { HAN_PRIORITY } else { 0 };
    let is_on = has("han") && han.unwrap_or(default) > tuned.unwrap_or(TUNED_PRIORITY);
    if is_on && !han::is_in(library) {
        given.source.warn(line, "collsim has a model of `han` only for `--library openmpi-5.0`");
    }
    Ok(is_on)
}
