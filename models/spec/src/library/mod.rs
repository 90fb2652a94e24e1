//! Names the MPI libraries. All that tells one from another is data, in the folder of its name.

mod nearest;
mod profile;

use std::sync::OnceLock;

use collsim_input::from_ron;
use serde::Deserialize;

pub use profile::{LibraryFamily, LibraryProfile, OpenMpiRelease};

use crate::named_enum;

macro_rules! libraries {
    ($($(#[$attribute:meta])* $variant:ident = $name:literal,)*) => {
        named_enum! {
            /// A release of an MPI library.
            #[derive(Default, PartialOrd, Ord, Hash)]
            Library, "library", nearest::advise { $($(#[$attribute])* $variant = $name,)* }
        }

        impl Library {
            /// The text of one of its files.
            pub const fn file(self, file: LibraryFile) -> &'static str {
                match self {
                    $(Self::$variant => match file {
                        LibraryFile::Profile => include_str!(concat!($name, "/profile.ron")),
                        LibraryFile::ByNode => include_str!(concat!($name, "/by-node.ron")),
                        LibraryFile::Blocking => include_str!(concat!($name, "/blocking.ron")),
                        LibraryFile::Nonblocking => include_str!(concat!($name, "/nonblocking.ron")),
                        LibraryFile::Tuning => include_str!(concat!($name, "/tuning.ron")),
                    },)*
                }
            }
        }
    };
}

libraries! {
    /// Open MPI 4.1.
    #[default]
    OpenMpi41 = "openmpi-4.1",
    /// Open MPI 4.0, whose older selection rules most published measurements ran under.
    OpenMpi40 = "openmpi-4.0",
    /// Open MPI 5.0.
    OpenMpi50 = "openmpi-5.0",
    /// MPICH 4.0.
    Mpich40 = "mpich-4.0",
    /// MPICH 4.1 to 5.0.
    Mpich43 = "mpich-4.3",
    /// Intel MPI.
    IntelMpi = "intel-mpi",
}

/// One of the files that describe a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum LibraryFile {
    /// Its [`LibraryProfile`].
    Profile,
    /// The blocking collectives that it splits into steps within and between nodes, before it reads any other rule.
    ByNode,
    /// Its default choice for every other blocking collective.
    Blocking,
    /// Its default choice for nonblocking collectives.
    Nonblocking,
    /// What its tuning file can say.
    Tuning,
}

impl Library {
    /// Its parameters.
    pub fn profile(self) -> LibraryProfile {
        static PROFILES: PerLibrary<LibraryProfile> = PerLibrary::new(|library| {
            from_ron(library.file(LibraryFile::Profile), library.name())
                .unwrap_or_else(|error| panic!("{error}"))
        });
        *PROFILES.of(self)
    }

    /// What the names of its algorithms begin with, before the colon.
    pub fn family(self) -> &'static str {
        self.profile().family.prefix()
    }
}

/// A constant for each library, which is worked out from its files when it is first needed.
pub struct PerLibrary<T> {
    values: [OnceLock<T>; Library::ALL.len()],
    read: fn(Library) -> T,
}

impl<T> PerLibrary<T> {
    /// The constants that `read` gives.
    pub const fn new(read: fn(Library) -> T) -> Self {
        Self { values: [const { OnceLock::new() }; Library::ALL.len()], read }
    }

    /// That of `library`.
    pub fn of(&self, library: Library) -> &T {
        self.values[library as usize].get_or_init(|| (self.read)(library))
    }
}
