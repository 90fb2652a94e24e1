//! Finds the file and line of an address in a program, from the debugging information in its modules.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    rc::Rc,
};

use addr2line::Context;
use gimli::{Dwarf, EndianRcSlice, RunTimeEndian, UnitSectionOffset};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::variables::{Scopes, Variable};

/// One level of a stack. An inlined function has one of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Line(PathBuf, u32),
    /// In a module that was built without `-g`.
    Function(String),
}

#[derive(Default)]
struct Module {
    lines: Option<Context<EndianRcSlice<RunTimeEndian>>>,
    /// By their first address: their ends and names.
    functions: BTreeMap<u64, (u64, String)>,
    scopes: BTreeMap<UnitSectionOffset, Scopes<EndianRcSlice<RunTimeEndian>>>,
    /// By the address of the code that has them.
    variables: BTreeMap<u64, Rc<[Variable]>>,
}

impl Module {
    fn read(path: &Path) -> Option<Self> {
        let bytes = fs::read(path).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let dwarf = Dwarf::load(|id| {
            let data = file.section_by_name(id.name()).and_then(|section| section.uncompressed_data().ok());
            Ok::<_, ()>(EndianRcSlice::new(Rc::from(&*data.unwrap_or_default()), endian))
        });
        let functions =
            file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text).filter_map(|symbol| {
                Some((symbol.address(), (symbol.address() + symbol.size(), symbol.name().ok()?.to_owned())))
            });
        Some(Self {
            lines: Context::from_dwarf(dwarf.ok()?).ok(),
            functions: functions.collect(),
            ..Self::default()
        })
    }

    fn lines_at(&self, address: u64) -> Vec<Level> {
        let frames = self.lines.as_ref().and_then(|lines| lines.find_frames(address).skip_all_loads().ok());
        let Some(mut frames) = frames else { return Vec::new() };
        std::iter::from_fn(|| frames.next().ok()?)
            .filter_map(|frame| {
                let location = frame.location?;
                Some(Level::Line(location.file?.into(), location.line?))
            })
            .collect()
    }

    fn function_at(&self, address: u64) -> Option<Level> {
        let (_, (end, name)) = self.functions.range(..=address).next_back()?;
        (address < *end).then(|| Level::Function(name.clone()))
    }
}

/// The modules that have been read.
#[derive(Default)]
pub(crate) struct Symbols(BTreeMap<PathBuf, Module>);

impl Symbols {
    fn module(&mut self, path: &Path) -> &mut Module {
        self.0.entry(path.to_owned()).or_insert_with(|| Module::read(path).unwrap_or_default())
    }

    pub(crate) fn variables(&mut self, module: &Path, address: u64) -> Rc<[Variable]> {
        let Module { lines, scopes, variables, .. } = self.module(module);
        let unit = || lines.as_ref()?.find_dwarf_and_unit(address).skip_all_loads();
        let read = || {
            let Some(unit) = unit() else { return Rc::default() };
            scopes
                .entry(unit.header.offset())
                .or_insert_with(|| Scopes::read(unit))
                .visible_at(unit, address)
                .into()
        };
        variables.entry(address).or_insert_with(read).clone()
    }

    /// What is at `address` of `module`, the innermost level first.
    pub(crate) fn levels(&mut self, module: &Path, address: u64) -> Vec<Level> {
        let module = self.module(module);
        let lines = module.lines_at(address);
        if lines.is_empty() { module.function_at(address).into_iter().collect() } else { lines }
    }
}

/// The names of libraries and symbols that the executable at `path` takes from others, if it is one.
pub(crate) fn imported_names(path: &Path) -> Option<Vec<String>> {
    let bytes = fs::read(path).ok()?;
    let names =
        object::File::parse(&*bytes).ok()?.section_by_name(".dynstr").and_then(|names| names.data().ok());
    let names = names.unwrap_or_default().split(|&byte| byte == 0);
    Some(names.map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}
