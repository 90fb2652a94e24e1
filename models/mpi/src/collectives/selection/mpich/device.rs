//! The file of MPICH's ch4 device. It has the form of the selection file, and decides before that whether a call is
//! split into steps within and between nodes.

use collsim_payloads::Layout;
use collsim_sim_core::InputError;
use collsim_spec::{Collective, Library, Parameters};
use serde_json::{Map, json};

use super::{
    catalog::CATALOG,
    compositions::COMPOSITIONS,
    tree::{Leaves, Tree},
    write::{Rule, bounds, finish, tree},
};
use crate::collectives::{
    Problem,
    selection::{
        Choice, Lookup, Override,
        condition::{Condition, Fact},
        finder::Found,
        source::Source,
    },
};

/// What the name of the file adds to that of the selection file that it goes with.
pub(in crate::collectives::selection) const ENDING: &str = ".ch4";

/// A file that has been read.
#[derive(Debug)]
pub(in crate::collectives::selection) struct Device {
    tree: Tree,
    source: Source,
}

/// Whether the file has a say in `call`. On a single node collsim keeps the library's choice.
fn decides(call: &Problem) -> bool {
    !call.nonblocking && Condition::Is(Fact::SharedNodes).holds(call)
}

/// The ways that the file has for `collective`, if it has more than one.
pub(in crate::collectives::selection) fn ways(collective: Collective) -> Vec<Choice> {
    let mut ways: Vec<_> = COMPOSITIONS[&collective].ways().map(|(_, way)| way).collect();
    ways.sort_by_key(|&way| (way != Choice::FLAT, way));
    ways.dedup();
    if ways.len() > 1 { ways } else { Vec::new() }
}

pub(in crate::collectives::selection) fn lookup(library: Library, call: &Problem) -> Option<Lookup> {
    let size = CATALOG.of(library)[call.collective.name()].size.size_of(call);
    let lookup = Lookup { of_split: true, ..Lookup::new(call, size) };
    (decides(call) && !ways(call.collective).is_empty()).then_some(lookup)
}

/// The call for which the library reads the selection file if it has made this `choice` for `call`. The steps within a
/// node are left out, since MPICH's own shared memory may take them.
pub(in crate::collectives::selection) fn step(call: &Problem, choice: Choice) -> Problem {
    let is_split = choice.algorithm == super::BY_NODE || ways(call.collective).contains(&choice);
    if !(is_split && decides(call)) {
        return call.clone();
    }
    Problem {
        layout: Layout::even(call.nodes, call.size()),
        among_leaders: true,
        is_step: true,
        ..call.clone()
    }
}

pub(in crate::collectives::selection) fn write(library: Library, overrides: &[&Override]) -> String {
    let mut collectives = Map::new();
    for (&collective, compositions) in COMPOSITIONS.iter() {
        // MPICH 4.0 aborts on the later name of their flat composition. Without a branch they are flat too.
        if matches!(collective, Collective::Allgather | Collective::Alltoall) {
            continue;
        }
        let guarded = |change: &&Override| {
            let (name, _) =
                compositions.ways().find(|&(_, way)| way == change.choice).expect("the device has that way");
            let mut conditions = vec![Condition::Is(Fact::Parent), Condition::Not(Fact::OneNode)];
            conditions.extend(bounds(change, CATALOG.of(library)[collective.name()].size)?);
            conditions.extend(need(collective, change.choice));
            // MPICH's reduce within a node can crash on a datatype with gaps, which MPI's own operations do not take.
            let splits_reduce = collective == Collective::Reduce && change.choice != Choice::FLAT;
            conditions.extend(splits_reduce.then_some(Condition::Is(Fact::BuiltIn)));
            Some(Rule::new(conditions.into_iter(), name, Parameters::NONE))
        };
        let own = overrides.iter().filter(|change| change.collective == collective).filter_map(guarded);
        let stock = compositions
            .stock
            .rules
            .iter()
            .map(|rule| Rule::new(rule.when.iter().copied(), &rule.run, Parameters::NONE));
        let leaf = |rule: &Rule| {
            let (leaf, _) = compositions
                .leaves(collective)
                .find(|&(_, name)| name == rule.algorithm)
                .expect("it is listed");
            Map::from_iter([(format!("composition={leaf}"), json!({}))])
        };
        let branches = tree(&own.chain(stock).collect::<Vec<_>>(), &leaf);
        collectives.insert(format!("collective={collective}"), json!({ "comm_type=intra": branches }));
    }
    finish("// Compositions for the ch4 device of MPICH 4.0 or later, written by collsim.\n", collectives)
}

/// What a call needs so that `way` gives the right result.
fn need(collective: Collective, way: Choice) -> Option<Condition> {
    match collective {
        _ if way == Choice::FLAT => None,
        Collective::Scan => Some(Condition::Is(Fact::NodeConsecutive)),
        _ => collective.reduces().then_some(Condition::Is(Fact::Commutative)),
    }
}

impl Device {
    /// Its warnings go to the file that has named it.
    pub(in crate::collectives::selection) fn read(
        library: Library,
        Found { text, mut source }: Found,
        naming: &mut Source,
    ) -> Result<Self, InputError> {
        let tree = Tree::read_with(library, Leaves::Compositions, &text, &mut source)?;
        naming.warnings.append(&mut source.warnings);
        Ok(Self { tree, source })
    }

    /// What becomes of the `default` split of `call`: `None` if the selection file gets the whole call.
    pub(in crate::collectives::selection) fn split(
        &self,
        call: &Problem,
        default: Option<Choice>,
    ) -> Result<Option<Choice>, InputError> {
        if !decides(call) {
            return Ok(default);
        }
        // The device passes on a call for which the file has no branch.
        let Ok(leaf) = self.tree.follow(call.collective.name(), call) else { return Ok(None) };
        let (compositions, operation) = (&COMPOSITIONS[&call.collective], call.collective.mpi_name());
        let stock = compositions.stock.rules.iter().find(|rule| Condition::all_hold(&rule.when, call));
        if stock.is_some_and(|rule| rule.run == *leaf.name) {
            return Ok(default);
        }
        let Some((_, way)) = compositions.ways().find(|&(name, _)| name == leaf.name) else {
            let cause = format!("collsim has no model of the composition {} of {operation}", leaf.name);
            return Err(self.source.error(leaf.line, cause).fix("name the default one to simulate the call"));
        };
        if need(call.collective, way).is_some_and(|need| !need.holds(call)) {
            let cause = format!(
                "MPICH would give wrong data: this splits an {operation} whose operation does not commute"
            );
            return Err(self
                .source
                .error(leaf.line, cause)
                .fix("put it in a branch under `is_commutative=yes`"));
        }
        Ok(Some(way).filter(|&way| way != Choice::FLAT))
    }
}
