//! Finds the files that a scenario names.

use std::path::{Path, PathBuf};

use collsim_models::{Fabric, replay::Recording};

use super::Scenario;

impl Scenario {
    /// Makes relative paths start from `folder`, as those in a file start from the file's own.
    pub fn rebase(&mut self, folder: &Path) {
        self.names_of_files(folder).for_each(|name| *name = folder.join(&*name).display().to_string());
        let scripts =
            self.algorithm.iter_mut().chain(self.force.values_mut()).filter(|spec| spec.is_script());
        scripts.for_each(|spec| spec.name = folder.join(&spec.name).display().to_string());
        [&mut self.tuning, &mut self.routes, &mut self.hostfile]
            .into_iter()
            .flatten()
            .for_each(|path| *path = folder.join(&*path));
        self.inputs.iter_mut().for_each(|path| *path = folder.join(&*path));
        self.compute_file().into_iter().for_each(|name| *name = folder.join(&*name).display().to_string());
        self.counts.iter_mut().for_each(|counts| counts.rebase(folder));
        self.faults.iter_mut().for_each(|fault| fault.rebase(folder));
        self.noise.iter_mut().for_each(|noise| noise.rebase(folder));
        self.topology.iter_mut().for_each(|topology| topology.rebase(folder));
        self.node.iter_mut().for_each(|nodes| nodes.rebase(folder));
        self.placement.iter_mut().for_each(|placement| placement.rebase(folder));
    }

    /// The files that a run of it reads.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> =
            self.clone().names_of_files(Path::new("")).map(|name| PathBuf::from(&*name)).collect();
        let algorithms = self.algorithm.iter().chain(self.force.values());
        files.extend(algorithms.filter_map(|spec| spec.script()).map(Path::to_owned));
        files.extend([&self.tuning, &self.hostfile].into_iter().flatten().cloned());
        files.extend(self.counts.iter().filter_map(|counts| counts.file()).map(Path::to_owned));
        files.extend(self.faults.iter().filter_map(|fault| fault.file()).map(Path::to_owned));
        files.extend(self.noise.iter().filter_map(|noise| noise.file()).map(Path::to_owned));
        files.extend(self.topology.iter().flat_map(|topology| topology.files()));
        files.extend(self.placement.iter().flat_map(|placement| placement.files()));
        files.extend(self.node.iter().flat_map(|nodes| nodes.files()).cloned());
        let mut needs = collsim_topologies::Needs::default();
        needs.routes = self.routes.clone();
        files.extend(needs.files());
        files.extend(self.clone().compute_file().map(|name| PathBuf::from(&*name)));
        if self.starts_a_program() {
            files.extend(self.files_of_program());
        } else if let Some(file) = self.workload.as_deref().filter(|name| !Self::is_builtin(name)) {
            files.extend(Recording::further_files(Path::new(file)));
        }
        files
    }

    /// Those of them that its program cannot write to.
    pub(crate) fn files_only_read(&self) -> Vec<PathBuf> {
        let open = self.files_open_to_program();
        self.files().into_iter().filter(|file| !open.contains(file)).collect()
    }

    /// The settings that may be a name or a path, where they are a path.
    fn names_of_files(&mut self, folder: &Path) -> impl Iterator<Item = &mut String> {
        let is_path = |name: &str| name.contains(['.', '/']) || folder.join(name).is_file();
        let is_builtin = self.workload.as_deref().is_some_and(Self::is_builtin);
        let workload = self.workload.as_mut().filter(|name| !is_builtin && is_path(name));
        let fabric = self.fabric.as_mut().filter(|name| Fabric::preset_text(name).is_none() && is_path(name));
        workload.into_iter().chain(fabric)
    }
}
