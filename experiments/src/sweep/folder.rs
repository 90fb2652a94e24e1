//! Manages the folder of one sweep, lets it grow, and knows which of its runs are done.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use collsim_models::{HostMemory, MODEL_VERSION};
use collsim_sim_core::{InputError, RangeSet};

use super::{
    Admission, Error, Manifest, Shard, Sweep,
    experiment::describe,
    growth::Embedding,
    inputs::Inputs,
    journal::{self, Entry, Journal},
    stored::{Stored, foreign_shard},
    workplaces::{self, Arrivals},
};
use crate::{
    results::{self, Results},
    write_whole,
};

/// The folder of one sweep, with the runs that are done.
pub struct Folder {
    path: PathBuf,
    manifest: Manifest,
    rows: BTreeMap<usize, Vec<String>>,
    /// Into how many shards its journals split it.
    shards: u32,
    /// Why the rows of a `results.csv` could not be taken in.
    damage: Option<InputError>,
    arrivals: Arrivals,
}

impl Folder {
    /// Opens or makes the folder for the sweep of `manifest`. If it holds a narrower sweep, it grows and keeps the runs
    /// that are done. One that holds anything else is refused.
    pub fn open(path: &Path, manifest: Manifest) -> Result<Self, Error> {
        let _turn = take_turn(path);
        let (folder, earlier) = Self::read(path, manifest)?;
        folder.settle(earlier.as_ref())?;
        Ok(folder)
    }

    /// The runs that [`open`](Self::open) would find missing. Nothing is written.
    pub fn missing_at(path: &Path, manifest: Manifest) -> Result<Vec<usize>, Error> {
        Ok(Self::read(path, manifest)?.0.missing(Shard::WHOLE))
    }

    /// The folder at `path` with the runs of all `parts`, which are shards or ranges of one experiment. Nothing is
    /// written unless they have every run.
    pub fn merge(path: &Path, parts: &[PathBuf]) -> Result<Self, Error> {
        let mut manifests = parts.iter().map(|part| Manifest::read(part));
        let first = manifests.next().ok_or_else(|| InputError::new("there is no folder to merge"))??;
        let joint = manifests.try_fold(first, |joint, other| joint.joined(other?))?;
        let _turn = take_turn(path);
        let (mut folder, earlier) = Self::read(path, joint)?;
        parts.iter().try_for_each(|part| folder.gather(part))?;
        folder.check_whole()?;
        folder.settle(earlier.as_ref())?;
        Ok(folder)
    }

    /// Takes in what is at `path` already, and gives that too. Nothing is written.
    fn read(path: &Path, manifest: Manifest) -> Result<(Self, Option<Stored>), Error> {
        let (rows, arrivals) = Default::default();
        let mut folder = Self { path: path.to_owned(), manifest, rows, shards: 1, damage: None, arrivals };
        if !path.join(Manifest::FILE_NAME).exists() {
            let has_workplaces = folder.manifest.starts_programs() && path.join(workplaces::NAME).exists();
            if path.is_file() || holds_results(path) || has_workplaces {
                let error =
                    InputError::new("there are files here that are not of this sweep").at(path.display());
                return Err(error.fix("give another --out, or remove the folder").into());
            }
            return Ok((folder, None));
        }
        let stored = Stored::read(path)?;
        folder.take(&stored, path).map_err(|difference| {
            InputError::new(format!("the folder holds another experiment: {difference}"))
                .at(path.display())
                .fix("a folder can only gain values and repeats; keep all that it has, or give another --out")
        })?;
        if stored.has_other_columns {
            let error = InputError::new("the table has columns that the sweep would not write again");
            let table = path.join(results::FILE_NAME);
            return Err(error.at(table.display()).fix("move it away, or give another --out").into());
        }
        Ok((folder, Some(stored)))
    }

    /// Takes in the runs that `folder` has of this sweep. A shard of another sweep is refused.
    fn gather(&mut self, folder: &Path) -> Result<(), Error> {
        let foreign = |difference| foreign_shard(folder, &format!(": {difference}")).into();
        self.take(&Stored::read(folder)?, folder).map_err(foreign)
    }

    /// Fails, and says why in words, if `stored` has runs that this sweep lacks.
    fn take(&mut self, stored: &Stored, folder: &Path) -> Result<(), String> {
        let embedding = Embedding::new(&stored.manifest, &self.manifest)?;
        let has_workplaces = folder.join(workplaces::NAME).is_dir() && stored.manifest.starts_programs();
        for (&run, row) in &stored.rows {
            let (new, row) = embedding.carry(run, row.clone());
            if !self.is_done(new) {
                self.rows.insert(new, row);
                if has_workplaces && (new != run || folder != self.path) {
                    self.arrivals.0.insert(new, workplaces::of_run(folder, run));
                }
            }
        }
        if stored.manifest.identity() == self.manifest.identity() {
            self.shards = self.shards.max(stored.shards);
        }
        self.damage = self.damage.take().or(stored.damage.clone());
        Ok(())
    }

    /// Makes the folder that of this sweep. A kill between any two steps loses no run: the manifest is replaced in
    /// one step, and on each side of it stands a journal with all the runs under that manifest's numbers.
    fn settle(&self, earlier: Option<&Stored>) -> Result<(), Error> {
        let narrower = earlier.filter(|earlier| earlier.manifest.identity() != self.manifest.identity());
        if let Some(narrower) = narrower {
            let journals = journal::find(&self.path).map_err(Error::writing(&self.path))?;
            for (_, path) in &journals {
                journal::claim(&fs::File::open(path).map_err(Error::writing(path))?, path)?;
            }
            self.keep(&narrower.manifest, &narrower.rows)?;
            journals.iter().try_for_each(|(_, path)| fs::remove_file(path).map_err(Error::writing(path)))?;
            self.keep(&self.manifest, &self.rows)?;
        }
        let is_recorded = |earlier: &Stored| {
            let directory = self.manifest.directory.clone();
            Manifest { directory, ..earlier.manifest.clone() } == self.manifest
        };
        let identity = self.manifest.identity();
        let record = || {
            let text = self.manifest.to_json();
            write_whole(&self.path.join(Manifest::FILE_NAME), text.as_bytes()).map_err(Error::unsaved)
        };
        // A new folder needs its manifest first, or it would pass for another's after a kill.
        earlier.map_or_else(record, |_| Ok(()))?;
        self.arrivals.collect(&self.path, &identity).map_err(Error::writing(&self.path))?;
        if earlier.is_some_and(|earlier| !is_recorded(earlier)) {
            record()?;
        }
        workplaces::settle(&self.path, &identity).map_err(Error::writing(&self.path))?;
        let outdated = narrower.map(|narrower| journal::kept(&self.path, &narrower.manifest.identity()));
        outdated.map_or(Ok(()), |path| fs::remove_file(&path).map_err(Error::writing(&path)))
    }

    fn keep(&self, manifest: &Manifest, rows: &BTreeMap<usize, Vec<String>>) -> Result<(), Error> {
        let sweep = manifest.identity();
        let line = |(&run, row): (&usize, &Vec<String>)| {
            Entry { sweep: sweep.clone(), run, row: row.clone() }.line()
        };
        let text: String = rows.iter().map(line).collect();
        write_whole(&journal::kept(&self.path, &sweep), text.as_bytes()).map_err(Error::unsaved)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What its sweep is.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// A run that outgrew a host's memory is not done, and is tried again.
    fn is_done(&self, run: usize) -> bool {
        let cause = self.manifest.columns.iter().position(|name| name == "cause");
        self.rows.get(&run).is_some_and(|row| cause.is_none_or(|cause| row[cause] != HostMemory::CAUSE))
    }

    /// The runs of `shard` that are still to do.
    pub fn missing(&self, shard: Shard) -> Vec<usize> {
        (0..self.manifest.runs).filter(|&run| shard.has(run) && !self.is_done(run)).collect()
    }

    /// The numbers of the shards, of `count`, that still have runs to do.
    pub(super) fn unfinished_shards(&self, count: u32) -> RangeSet {
        let shards: BTreeSet<_> =
            self.missing(Shard::WHOLE).into_iter().map(|run| Shard::of(run, count).number()).collect();
        shards.into_iter().collect()
    }

    /// Does the missing runs of `shard`, saves each at once, and tells `done` of it.
    pub fn fill(
        &mut self,
        sweep: &Sweep,
        shard: Shard,
        admission: &Admission,
        done: impl Fn(usize) + Sync,
    ) -> Result<(), Error> {
        let (missing, identity) = (self.missing(shard), self.manifest.identity());
        let saved = Mutex::new((Journal::open(&self.path, shard)?, &mut self.rows));
        sweep.execute(missing, &Inputs::new(&self.manifest.inputs), &self.path, admission, |run, row| {
            let entry = Entry { sweep: identity.clone(), run, row };
            let mut saved = saved.lock().unwrap_or_else(PoisonError::into_inner);
            saved.0.append(&entry)?;
            saved.1.insert(run, entry.row);
            done(run);
            Ok(())
        })
    }

    fn check_whole(&self) -> Result<(), InputError> {
        let Manifest { runs, seeds, model_version, .. } = &self.manifest;
        let Some(first) = (0..*runs).find(|run| !self.rows.contains_key(run)) else { return Ok(()) };
        if let Some(damage) = &self.damage {
            return Err(damage.clone());
        }
        let (place, what) = if self.shards > 1 {
            let shards = self.unfinished_shards(self.shards).abridged();
            (Some(format!(", from shard {shards} of {}", self.shards)), "those shards")
        } else {
            let point = describe(&self.manifest.experiment()?.axes()?, first / seeds.len().max(1));
            (point.map(|point| format!(", such as one {point}")), "a sweep that has them")
        };
        let cause =
            format!("{} of {runs} runs are missing{}", runs - self.rows.len(), place.unwrap_or_default());
        Err(InputError::new(cause).at(self.path.display()).fix(match *model_version {
            MODEL_VERSION => format!("run {what} into one of the folders; it keeps what is done"),
            _ => {
                format!("run {what} with the release that began the sweep, or all of it into another folder")
            }
        }))
    }

    /// Writes `results.csv` and `summary.csv` in place of the journals. Refused while runs are missing.
    pub fn finish(&self) -> Result<Results, Error> {
        self.check_whole()?;
        let results = Results::new(self.manifest.columns.clone(), self.rows.values().cloned().collect());
        for (name, text) in [(results::FILE_NAME, results.to_csv()), ("summary.csv", results.summary_csv())] {
            write_whole(&self.path.join(name), text.as_bytes()).map_err(Error::unsaved)?;
        }
        // The kept runs go first, since the table counts for nothing while they are there.
        let kept = Some(journal::kept(&self.path, &self.manifest.identity())).filter(|path| path.exists());
        let journals = journal::find(&self.path).map_err(Error::writing(&self.path))?;
        let mut journals = kept.into_iter().chain(journals.into_iter().map(|(_, path)| path));
        journals.try_for_each(fs::remove_file).map_err(Error::writing(&self.path))?;
        Ok(results.of(self.manifest.origin(&self.path, 0)))
    }
}

/// Shards that start together take turns to open their folder, where the file system has locks.
fn take_turn(folder: &Path) -> Option<fs::File> {
    fs::File::open(folder).ok().filter(|folder| folder.lock().is_ok())
}

/// Whether a sweep might overwrite something there.
fn holds_results(folder: &Path) -> bool {
    let is_result =
        |entry: fs::DirEntry| entry.path().extension().is_some_and(|kind| kind == "csv" || kind == "svg");
    fs::read_dir(folder).is_ok_and(|entries| entries.flatten().any(is_result))
}
