//! Holds Lua's values in Rust, after they were copied out of the interpreter.

use std::{borrow::Cow, fmt};

use collsim_sim_core::Bytes;

/// The kinds of object that have methods, in the order of `ranks.lua`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Communicator,
    Window,
    Span,
}

impl Class {
    pub(super) const ALL: [Self; 3] = [Self::Communicator, Self::Window, Self::Span];

    pub(super) fn name(self) -> &'static str {
        ["communicator", "window", "span"][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Datum {
    #[default]
    Nil,
    Bool(bool),
    Integer(i64),
    Number(f64),
    Text(String),
    Table(Box<Entries>),
    Object(Class, [i64; 3]),
    /// A value of this type, which no call takes.
    Other(&'static str),
}

pub(super) type Values = Vec<Datum>;

/// The contents of a table, by key.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Entries {
    pub items: Vec<(i64, Datum)>,
    pub fields: Vec<(Cow<'static, str>, Datum)>,
}

impl Entries {
    pub(super) fn record<Name: Into<Cow<'static, str>>>(
        fields: impl IntoIterator<Item = (Name, Datum)>,
    ) -> Self {
        Self {
            items: Vec::new(),
            fields: fields.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        }
    }
}

impl From<Entries> for Datum {
    fn from(entries: Entries) -> Self {
        Self::Table(Box::new(entries))
    }
}

impl From<bool> for Datum {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<u32> for Datum {
    fn from(value: u32) -> Self {
        Self::Integer(value.into())
    }
}

impl From<Bytes> for Datum {
    fn from(bytes: Bytes) -> Self {
        Self::Integer(bytes.0 as i64)
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// As an error shows it.
impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("nil"),
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Number(value) => write!(f, "{value:?}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Table(_) => f.write_str("a table"),
            Self::Object(class, _) => write!(f, "a {}", class.name()),
            Self::Other(kind) => write!(f, "a {kind}"),
        }
    }
}
