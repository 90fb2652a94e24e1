//! Finds the library that stands for a release which collsim does not know by name.

use collsim_sim_core::InputError;

use super::Library;

/// Names the oldest release of the same library that is not older than the one in `text`, or else the newest. By
/// spelling alone, MPICH 4.2 would be taken for 4.0, whose tuning files it cannot read.
pub(super) fn advise(text: &str, error: InputError) -> InputError {
    match Library::standing_for(text) {
        Some(library) => error.fix(format!("the nearest known one is `{library}`")),
        None => error,
    }
}

impl Library {
    /// The one that stands for a release such as `Open MPI v4.1.6`, if that is of a known family.
    pub fn standing_for(text: &str) -> Option<Self> {
        let letters: String = text.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
        let is_meant = |library: &Library| {
            let short = format!("{}mpi", &library.family()[..1]);
            letters.contains(library.family()) || letters == short && !library.family().starts_with("mpi")
        };
        let kin = || Library::ALL.iter().copied().filter(is_meant);
        let newer = kin()
            .filter(|library| version(text).is_some_and(|wanted| version(library.name()) >= Some(wanted)));
        newer
            .min_by_key(|library| version(library.name()))
            .or_else(|| kin().max_by_key(|library| version(library.name())))
    }
}

/// The major and minor number.
fn version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_release_is_referred_to_the_one_that_stands_for_it() {
        for (text, meant) in [
            ("mpich-4.1", "mpich-4.3"),
            ("MPICH/5.0.1", "mpich-4.3"),
            ("mpich-4.0.2", "mpich-4.0"),
            ("mpich-3.4", "mpich-4.0"),
            ("cray-mpich", "mpich-4.3"),
            ("Open MPI 4.1.6", "openmpi-4.1"),
            ("ompi-5", "openmpi-5.0"),
            ("openmpi-6.0", "openmpi-5.0"),
            ("impi", "intel-mpi"),
            ("intel-mpi-2021.17", "intel-mpi"),
            ("mpihc-4.3", "mpich-4.3"),
        ] {
            let error = text.parse::<Library>().unwrap_err().to_string();
            assert!(error.contains(&format!("`{meant}`")), "{error}");
        }
    }
}
