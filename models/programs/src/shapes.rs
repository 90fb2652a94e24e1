//! Reads the layout of a program's types from its debugging information, and says what lies at an offset of one.

use std::{collections::BTreeMap, rc::Rc};

use gimli::{AttributeValue, DebuggingInformationEntry, Reader, ReaderOffset, UnitRef, constants::*};

/// Ends the walk through the types of a damaged file.
const DEEPEST_TYPE: usize = 32;

pub(crate) type Entry<R> = DebuggingInformationEntry<R>;

/// The kinds of number that MPI tells apart, beside their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Signed,
    Unsigned,
    Float,
    Character,
}

/// A type of the program.
pub(crate) struct Shape {
    pub size: u64,
    form: Form,
}

enum Form {
    Number {
        name: String,
        class: Class,
    },
    Pointer,
    Array(Rc<Shape>),
    Struct(Vec<Member>),
    /// It may hold anything, as a union or an array of characters does.
    Opaque,
}

struct Member {
    name: String,
    offset: u64,
    shape: Rc<Shape>,
}

impl Shape {
    pub(crate) fn opaque(size: u64) -> Rc<Self> {
        Rc::new(Self { size, form: Form::Opaque })
    }

    /// What a pointer to it leads to in a block of `size`: many numbers, or one of anything else.
    pub(crate) fn in_block(self: &Rc<Self>, size: u64) -> Rc<Self> {
        if self.is_number() { self.repeated(size) } else { self.clone() }
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self.form, Form::Number { .. })
    }

    fn repeated(self: &Rc<Self>, size: u64) -> Rc<Self> {
        match self.form {
            Form::Number { class: Class::Character, .. } | Form::Opaque => Self::opaque(size),
            _ => Rc::new(Self { size, form: Form::Array(self.clone()) }),
        }
    }

    /// Why no number of the `wanted` class and size begins at `offset` of the variable `path`, if that is so.
    pub(crate) fn misfit(
        &self,
        path: &dyn Fn() -> String,
        offset: u64,
        wanted: (Class, u64),
    ) -> Option<String> {
        match &self.form {
            Form::Opaque => None,
            // An address may travel as an integer.
            Form::Pointer => (wanted.0 == Class::Float || wanted.1 != self.size)
                .then(|| format!("`{}` is a pointer, and", path())),
            Form::Number { name, class } if (*class, self.size) != wanted => {
                Some(format!("`{}` is of type {name}, and", path()))
            }
            Form::Number { name, .. } => {
                (offset > 0).then(|| format!("a value that begins {offset} B into a {name} of `{}`", path()))
            }
            Form::Array(element) => element.misfit(path, offset.checked_rem(element.size)?, wanted),
            Form::Struct(members) => {
                let holds = |member: &&Member| {
                    offset.checked_sub(member.offset).is_some_and(|at| at < member.shape.size)
                };
                let misfits = members.iter().filter(holds).map(|Member { name, offset: start, shape }| {
                    let inner = || if name.is_empty() { path() } else { format!("{}.{name}", path()) };
                    shape.misfit(&inner, offset - start, wanted)
                });
                let padding = || format!("the padding at byte {offset} of `{}`", path());
                Some(misfits.collect::<Option<Vec<_>>>()?.pop().unwrap_or_else(padding))
            }
        }
    }
}

/// The types of one unit that have been read, by their offsets in it.
pub(crate) type Known = BTreeMap<u64, Option<Rc<Shape>>>;

/// Reads the types of one unit.
pub(crate) struct Shapes<'a, R: Reader> {
    unit: UnitRef<'a, R>,
    known: &'a mut Known,
}

impl<'a, R: Reader> Shapes<'a, R> {
    pub(crate) fn new(unit: UnitRef<'a, R>, known: &'a mut Known) -> Self {
        Self { unit, known }
    }

    /// The type of a variable, a member or an array's elements. `None` if its size is not known.
    pub(crate) fn of(&mut self, entry: &Entry<R>) -> Option<Rc<Shape>> {
        self.within(entry, 0)
    }

    /// What a variable points to, if it is a pointer.
    pub(crate) fn behind(&mut self, entry: &Entry<R>) -> Option<Rc<Shape>> {
        let pointer = self.type_of(entry).filter(|kind| kind.tag() == DW_TAG_pointer_type)?;
        Some(self.of(&pointer).unwrap_or_else(|| Shape::opaque(0)))
    }

    /// Looks through names and qualifiers.
    fn type_of(&self, entry: &Entry<R>) -> Option<Entry<R>> {
        let aliases = [DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type];
        let step = |entry: &Entry<R>| follow(self.unit, entry, DW_AT_type);
        std::iter::successors(step(entry), step)
            .take(DEEPEST_TYPE)
            .find(|kind| !aliases.contains(&kind.tag()))
    }

    fn within(&mut self, entry: &Entry<R>, depth: usize) -> Option<Rc<Shape>> {
        let kind = self.type_of(entry).filter(|_| depth < DEEPEST_TYPE)?;
        let key = kind.offset().0.into_u64();
        if !self.known.contains_key(&key) {
            let shape = self.read(&kind, depth + 1);
            self.known.insert(key, shape);
        }
        self.known[&key].clone()
    }

    fn read(&mut self, kind: &Entry<R>, depth: usize) -> Option<Rc<Shape>> {
        if kind.tag() == DW_TAG_array_type {
            let element = self.within(kind, depth)?;
            let size = self.children(kind)?.iter().try_fold(element.size, |size, dimension| {
                let bound = || number(dimension, DW_AT_upper_bound)?.checked_add(1);
                size.checked_mul(number(dimension, DW_AT_count).or_else(bound)?)
            });
            return Some(element.repeated(size?));
        }
        let size = number(kind, DW_AT_byte_size)?;
        let form = if [DW_TAG_structure_type, DW_TAG_class_type].contains(&kind.tag()) {
            self.members(kind, depth).map(Form::Struct)
        } else if kind.tag() == DW_TAG_pointer_type {
            Some(Form::Pointer)
        } else {
            class_of(kind).zip(name_of(self.unit, kind)).map(|(class, name)| Form::Number { name, class })
        };
        Some(Rc::new(Shape { size, form: form.unwrap_or(Form::Opaque) }))
    }

    /// `None` if one is a bit field, or has no fixed place or size.
    fn members(&mut self, kind: &Entry<R>, depth: usize) -> Option<Vec<Member>> {
        let is_data = |child: &&Entry<R>| {
            [DW_TAG_member, DW_TAG_inheritance].contains(&child.tag())
                && child.attr_value(DW_AT_declaration).is_none()
        };
        let children = self.children(kind)?;
        let members = children.iter().filter(is_data).map(|child| {
            let offset = number(child, DW_AT_data_member_location)
                .filter(|_| number(child, DW_AT_bit_size).is_none())?;
            Some(Member {
                name: name_of(self.unit, child).unwrap_or_default(),
                offset,
                shape: self.within(child, depth)?,
            })
        });
        members.collect()
    }

    fn children(&self, parent: &Entry<R>) -> Option<Vec<Entry<R>>> {
        let mut tree = self.unit.entries_tree(Some(parent.offset())).ok()?;
        let (mut children, mut all) = (tree.root().ok()?.children(), Vec::new());
        while let Some(child) = children.next().ok()? {
            all.push(child.entry().clone());
        }
        Some(all)
    }
}

fn class_of<R: Reader>(kind: &Entry<R>) -> Option<Class> {
    let AttributeValue::Encoding(encoding) = kind.attr_value(DW_AT_encoding)? else { return None };
    let classes = [
        (DW_ATE_signed, Class::Signed),
        (DW_ATE_unsigned, Class::Unsigned),
        (DW_ATE_float, Class::Float),
        (DW_ATE_signed_char, Class::Character),
        (DW_ATE_unsigned_char, Class::Character),
    ];
    classes
        .into_iter()
        .find(|known| known.0 == encoding && kind.tag() == DW_TAG_base_type)
        .map(|known| known.1)
}

pub(crate) fn follow<R: Reader>(unit: UnitRef<'_, R>, entry: &Entry<R>, name: DwAt) -> Option<Entry<R>> {
    let AttributeValue::UnitRef(offset) = entry.attr_value(name)? else { return None };
    unit.entry(offset).ok()
}

pub(crate) fn name_of<R: Reader>(unit: UnitRef<'_, R>, entry: &Entry<R>) -> Option<String> {
    Some(unit.attr_string(entry.attr_value(DW_AT_name)?).ok()?.to_string_lossy().ok()?.into_owned())
}

fn number<R: Reader>(entry: &Entry<R>, name: DwAt) -> Option<u64> {
    entry.attr_value(name)?.udata_value()
}
