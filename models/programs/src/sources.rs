//! Finds the user's own files that a program's source includes or imports.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use collsim_input::{has_extension, read_text};

use crate::{Executable, compiler::Language};

impl Executable {
    /// The files beside `source` that it names in an `include` or an `import`, and so on from those. It goes by the
    /// text alone, so some of them may not be used.
    pub fn included_files(source: &Path) -> Vec<PathBuf> {
        let is_python = has_extension(source, "py");
        if !is_python && Language::of(source).is_none() {
            return Vec::new();
        }
        let (mut files, mut seen, mut next) = (vec![source.to_owned()], BTreeSet::new(), 0);
        seen.extend(source.canonicalize());
        while let Some(file) = files.get(next).cloned() {
            let text = read_text(&file).unwrap_or_default();
            let names = text.lines().flat_map(if is_python { imported } else { included });
            let folders = [file.as_path(), source].map(|path| path.parent().unwrap_or(Path::new("")));
            let found =
                names.flat_map(|name| folders.map(|folder| folder.join(&name))).filter(|path| path.is_file());
            files.extend(found.filter(|path| path.canonicalize().is_ok_and(|real| seen.insert(real))));
            next += 1;
        }
        files.split_off(1)
    }
}

/// By C's `#include "x.h"`, or Fortran's `include 'x.inc'`.
fn included(line: &str) -> Vec<String> {
    let mut parts = line.split(['"', '\'']);
    let is_include = parts
        .next()
        .is_some_and(|start| start.trim_matches(['#', ' ', '\t']).eq_ignore_ascii_case("include"));
    parts.next().filter(|_| is_include).map(str::to_owned).into_iter().collect()
}

/// The modules and packages that a line of Python may mean.
fn imported(line: &str) -> Vec<String> {
    let words: Vec<_> = line.split([' ', '\t', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
    let (package, names) = match words[..] {
        ["import", ref names @ ..] => ("", names),
        ["from", package, "import", ref names @ ..] => (package, names),
        _ => return Vec::new(),
    };
    let mut files = Vec::new();
    for name in names.iter().chain(&[""]) {
        let mut path = String::new();
        for part in package.split('.').chain(name.split('.')).filter(|part| !part.is_empty()) {
            files.extend([format!("{path}{part}.py"), format!("{path}{part}/__init__.py")]);
            path += &format!("{part}/");
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_and_imports_are_followed_once() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("lib")).unwrap();
        for (name, text) in [
            ("a.c", "#include <mpi.h>\n # include \"lib/n.h\"\nchar *other = \"x.inc\";"),
            ("lib/n.h", "#include \"m.h\"\n#include \"../lib/n.h\""),
            ("lib/m.h", ""),
            ("b.f90", "INCLUDE 'mpif.h'\nINCLUDE 'x.inc'"),
            ("x.inc", ""),
            ("c.py", "from mpi4py import MPI\nfrom lib import grid"),
            ("lib/grid.py", "import sizes as s"),
            ("sizes.py", ""),
        ] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        for (source, expected) in [
            ("a.c", &["lib/n.h", "lib/m.h"][..]),
            ("b.f90", &["x.inc"]),
            ("c.py", &["lib/grid.py", "sizes.py"]),
        ] {
            let expected: Vec<_> = expected.iter().map(|name| folder.path().join(name)).collect();
            assert_eq!(Executable::included_files(&folder.path().join(source)), expected);
        }
    }
}
