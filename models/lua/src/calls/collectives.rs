//! Serves a script's calls of collectives, blocking and nonblocking.

use std::{cell::Cell, rc::Rc};

use crate::{
    arguments::{Argument, Arguments, Options, Refusal, Reply, Result},
    handles::Open,
    session::{Session, Spec},
    value::Datum,
};
use collsim_mpi::{Collective, ErrorClass, Layout, Problem};
use collsim_sim_core::Bytes;

use super::define::{call, done};

pub(super) fn calls() -> Vec<Spec> {
    let both_forms = |&collective: &Collective| {
        [
            call!(collective.name(), collective.mpi_name(), collective(collective, true)),
            call!(format!("i{collective}"), collective.nonblocking_mpi_name(), collective(collective, false)),
        ]
    };
    Collective::ALL
        .iter()
        .flat_map(both_forms)
        .map(|spec| spec.on_any_communicator().naming_itself())
        .collect()
}

impl Session {
    async fn collective(&mut self, mut arguments: Arguments, collective: Collective, blocks: bool) -> Reply {
        let (mut problem, recv_layout, options) = self.problem(&mut arguments, collective)?;
        let comm = &arguments.comm;
        let contents = options
            .map(|mut options| self.contents(comm, (&mut problem, recv_layout.as_ref()), &mut options));
        if let Some((contents, unpacker)) = contents.transpose()?.flatten() {
            let running = comm.collective_of(problem, recv_layout, contents, !blocks);
            if blocks {
                return Ok(vec![unpacker.result(running.await)]);
            }
            let result = Rc::new(Cell::default());
            let slot = result.clone();
            let request = comm.spawn(async move { slot.set(unpacker.result(running.await)) });
            comm.let_tasks_begin().await;
            return self.wait_or_keep(Open { result: Some(result), ..Open::new(request) }, false).await;
        }
        if blocks {
            arguments.comm.collective_with(problem, recv_layout).await;
            return done();
        }
        let request = arguments.comm.start_collective(problem, recv_layout);
        arguments.comm.let_tasks_begin().await;
        self.wait_or_keep(Open::new(request), false).await
    }

    fn problem(
        &self,
        arguments: &mut Arguments,
        collective: Collective,
    ) -> Result<(Problem, Option<Layout>, Option<Options>)> {
        let ranks = arguments.comm.size();
        let root =
            collective.has_root().then(|| arguments.next("the root").position(ranks, ErrorClass::ROOT));
        let root = root.transpose()?.unwrap_or(0);
        let layout = match collective {
            Collective::Barrier => Layout::even(ranks, Bytes::ZERO),
            _ if collective.takes_counts() => self.layout(arguments.next("the counts"), ranks)?,
            _ => Layout::even(ranks, arguments.next("the size").bytes()?),
        };
        let mut recv_layout = None;
        if collective.counts_by_pair() {
            recv_layout = Some(self.layout(arguments.next("the counts to receive"), ranks)?);
        }
        let mut problem = Problem::new(collective, layout);
        problem.root = root;
        if collective == Collective::Barrier {
            return arguments.end().map(|()| (problem, None, None));
        }
        let known = [
            ("element", true),
            ("in_place", collective.allows_in_place()),
            ("commutative", collective.reduces()),
            ("value", true),
            ("values", true),
            ("op", collective.reduces()),
            ("root_only", collective == Collective::Scatter),
        ];
        let known: Vec<_> = known.into_iter().filter_map(|(name, applies)| applies.then_some(name)).collect();
        let mut options = arguments.options(&known)?;
        problem.in_place = options.get("in_place", Argument::flag)?.unwrap_or(false);
        if problem.in_place && collective.has_root() && arguments.comm.rank() != root {
            let text = format!(
                "only the root, rank {root}, may pass MPI_IN_PLACE; write in_place = (rank == {root})"
            );
            return Err(Refusal::Mpi(ErrorClass::ARG, text));
        }
        problem.root_only =
            options.get("root_only", Argument::flag)?.unwrap_or(false) && arguments.comm.rank() != root;
        problem.commutative = options.get("commutative", Argument::flag)?.unwrap_or(true);
        problem.element = element(&problem, options.get("element", Argument::bytes)?)?;
        Ok((problem, recv_layout, Some(options)))
    }

    /// One size for all ranks, or a list from index 0 or 1 with a size for each.
    fn layout(&self, counts: Argument, ranks: u32) -> Result<Layout> {
        if !matches!(counts.value, Datum::Table(_)) {
            return Ok(Layout::even(ranks, counts.bytes()?));
        }
        let (mut sizes, mut first) = (Vec::new(), None);
        for (index, size) in counts.list("each count")? {
            let expected = *first.get_or_insert(i64::from(index != 0)) + sizes.len() as i64;
            if index != expected {
                return Err(Refusal::Script(format!("the counts have no entry at index {expected}")));
            }
            sizes.push(size.bytes()?);
        }
        if sizes.len() != ranks as usize {
            return Err(Refusal::Mpi(
                ErrorClass::COUNT,
                format!("there are {} counts for {ranks} ranks", sizes.len()),
            ));
        }
        let (layout, mut last) = (Layout::from_sizes(&sizes), self.interpreter.last_layout.borrow_mut());
        last.take_if(|last| *last != layout);
        Ok(last.get_or_insert(layout).clone())
    }
}

/// The element that is given, or else the largest of the usual ones that all blocks consist of.
fn element(problem: &Problem, given: Option<Bytes>) -> Result<Bytes> {
    let layout = &problem.layout;
    let divides = |element: &Bytes| {
        let blocks = if layout.is_even() { 1 } else { layout.blocks() };
        element.0 > 0 && (0..blocks).all(|block| layout.size(block).0.is_multiple_of(element.0))
    };
    match given {
        Some(element) if divides(&element) => Ok(element),
        Some(Bytes(element)) => Err(Refusal::Mpi(
            ErrorClass::COUNT,
            format!("the data is no whole number of elements of {element} B"),
        )),
        None => Ok([problem.element, Bytes(4)]
            .into_iter()
            .filter(|&size| size <= problem.element)
            .find(divides)
            .unwrap_or(Bytes(1))),
    }
}
