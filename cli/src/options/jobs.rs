//! The options that describe measured collectives, for `validate` and `calibrate`.

use std::path::PathBuf;

use collsim_experiments::{
    Scenario, measured, rank_list, size_list,
    validate::{Point, Selection, Setup, Statistic},
};
use collsim_sim_core::InputError;

use crate::{context::Context, output};

/// How the measured collectives were run.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Measured collectives")]
pub(crate) struct Jobs {
    /// Use only this collective, and assume it for a file that names none
    #[arg(long, value_name = "NAME")]
    collective: Option<String>,
    /// Use only these rank counts, or give the count for a file that names none
    #[arg(long, value_name = "LIST")]
    ranks: Option<String>,
    /// The ranks on each node [default: as the file says]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    ranks_per_node: Option<u32>,
    /// How the ranks were mapped: core, l3cache, numa, socket or node [default: as the file says]
    #[arg(long, value_name = "LEVEL")]
    map_by: Option<String>,
    /// The sizes to take, such as 8B..1MiB [default: all]
    #[arg(long, value_name = "LIST")]
    size: Option<String>,
    /// The algorithm that was forced [default: as the file says, or native]
    #[arg(long, value_name = "NAME")]
    algorithm: Option<String>,
    /// Which time over the ranks to compare [default: max where a file has it]
    #[arg(long, value_parser = ["mean", "max"])]
    statistic: Option<String>,
    /// The library's tuning file, if one was in use
    #[arg(long, value_name = "FILE")]
    tuning: Option<String>,
    /// The machine's switches and cables [default: a non-blocking fat tree]
    #[arg(long, value_name = "VALUE|FILE")]
    topology: Option<String>,
    /// The cluster's forwarding tables
    #[arg(long, value_name = "FILE|DIR")]
    routes: Option<String>,
    /// loggp, flow or packet [default: flow]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
}

impl Jobs {
    fn scenario(&self, library: &Option<String>) -> Result<Scenario, InputError> {
        let mut scenario = Scenario::default();
        for (name, text) in [
            ("library", library),
            ("map_by", &self.map_by),
            ("tuning", &self.tuning),
            ("topology", &self.topology),
            ("routes", &self.routes),
            ("model", &self.model),
        ] {
            text.iter().try_for_each(|text| scenario.set(name, text))?;
        }
        Ok(scenario)
    }

    /// The files that these options name.
    pub(crate) fn files(&self) -> Result<Vec<PathBuf>, InputError> {
        Ok(self.scenario(&None)?.files())
    }

    /// The points of `files`, and how to simulate them.
    pub(crate) fn read(
        &self,
        files: &[PathBuf],
        library: &Option<String>,
        context: &Context,
    ) -> Result<(Vec<Point>, Setup), InputError> {
        let scenario = self.scenario(library)?;
        let mut selection = Selection::default();
        selection.collective = self.collective.as_deref().map(str::parse).transpose()?;
        selection.algorithm = self.algorithm.as_deref().map(str::parse).transpose()?;
        selection.ranks = self.ranks.as_deref().map(rank_list).transpose()?.unwrap_or_default();
        selection.sizes = self.size.as_deref().map(size_list).transpose()?.unwrap_or_default();
        selection.ranks_per_node = self.ranks_per_node;
        selection.statistic =
            self.statistic.as_ref().map(|name| if name == "max" { Statistic::Max } else { Statistic::Mean });
        let tables = files.iter().map(|file| measured::read(file)).collect::<Result<Vec<_>, _>>()?.concat();
        let setup = Setup::new(scenario, &context.registry);
        let (points, remarks) = selection.points(&tables, &setup)?;
        remarks.iter().for_each(output::warn);
        Ok((points, setup))
    }
}
