//! Takes the arguments of a script's call one by one, and refuses those of the wrong kind.

use std::{fmt::Display, str::FromStr};

use collsim_mpi::{Comm, ErrorClass, Problem};
use collsim_sim_core::{Bytes, InputError, Time};

use super::value::{Class, Datum, Entries, Values};

/// Far from any rank or tag, so that `rank - 1` on rank 0 is an error and no wildcard.
pub(super) const ANY_SOURCE: i64 = -1_000_000_001;
pub(super) const ANY_TAG: i64 = -1_000_000_002;
pub(super) const PROC_NULL: i64 = -1_000_000_003;

/// Why a call does nothing.
pub(super) enum Refusal {
    /// A mistake that a compiler would have found. It is raised as an error of Lua.
    Script(String),
    /// An error of MPI, which is fatal unless the rank has asked for errors to be returned.
    Mpi(ErrorClass, String),
}

pub(super) type Result<T> = std::result::Result<T, Refusal>;

impl From<(ErrorClass, String)> for Refusal {
    fn from((class, text): (ErrorClass, String)) -> Self {
        Self::Mpi(class, text)
    }
}

impl From<InputError> for Refusal {
    fn from(error: InputError) -> Self {
        Self::Script(error.to_string())
    }
}

/// A value, and what it stands for.
pub(super) struct Argument {
    pub name: &'static str,
    pub value: Datum,
}

pub(super) struct Arguments {
    /// The communicator that the call is a method of, or else the world.
    pub comm: Comm,
    pub values: std::vec::IntoIter<Datum>,
}

/// The table of named arguments that may end a call.
pub(super) struct Options(Entries);

impl Arguments {
    pub(super) fn new(comm: Comm, values: Values) -> Self {
        Self { comm, values: values.into_iter() }
    }

    pub(super) fn next(&mut self, name: &'static str) -> Argument {
        Argument { name, value: self.values.next().unwrap_or_default() }
    }

    /// Refuses any further argument.
    pub(super) fn end(&mut self) -> Result<()> {
        match self.values.next() {
            Some(extra) => Err(Refusal::Script(format!("there is an argument too many: {extra}"))),
            None => Ok(()),
        }
    }

    /// The last argument: nothing, or a table with some of the `known` names.
    pub(super) fn options(&mut self, known: &[&str]) -> Result<Options> {
        let entries = match self.next("the options") {
            Argument { value: Datum::Nil, .. } => Entries::default(),
            Argument { value: Datum::Table(entries), .. } if entries.items.is_empty() => *entries,
            other => return other.not(format_args!("a table such as {{{} = ...}}", known[0])),
        };
        match entries.fields.iter().find(|field| !known.contains(&&*field.0)) {
            Some((name, _)) => Err(InputError::unknown("option", name, known).into()),
            None => self.end().map(|()| Options(entries)),
        }
    }
}

impl Options {
    /// The option of that name as `read` takes it, if it is given.
    pub(super) fn get<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(Argument) -> Result<T>,
    ) -> Result<Option<T>> {
        let field = self.0.fields.iter_mut().find(|field| field.0 == name);
        field.map(|field| read(Argument { name, value: std::mem::take(&mut field.1) })).transpose()
    }
}

impl Argument {
    pub(super) fn not<T>(&self, expected: impl Display) -> Result<T> {
        Err(Refusal::Script(format!("{} must be {expected}, not {}", self.name, self.value)))
    }

    /// What `read` takes it for, unless it is nil.
    pub(super) fn optional<T>(self, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        (self.value != Datum::Nil).then(|| read(self)).transpose()
    }

    pub(super) fn flag(self) -> Result<bool> {
        if let Datum::Bool(flag) = self.value { Ok(flag) } else { self.not("true or false") }
    }

    pub(super) fn integer(self) -> Result<i64> {
        match self.value {
            Datum::Integer(value) => Ok(value),
            Datum::Number(value) if value.fract() == 0.0 => Ok(value as i64),
            _ => self.not("a whole number"),
        }
    }

    pub(super) fn text(self) -> Result<String> {
        if let Datum::Text(text) = self.value { Ok(text) } else { self.not("a string") }
    }

    pub(super) fn parse<T: FromStr<Err = InputError>>(self) -> Result<T> {
        Ok(self.text()?.parse()?)
    }

    /// Bytes, or text with a unit.
    pub(super) fn bytes(self) -> Result<Bytes> {
        let name = self.name;
        let count = match self.value {
            Datum::Text(_) => self.parse::<Bytes>()?.0.into(),
            Datum::Integer(_) | Datum::Number(_) => i128::from(self.integer()?),
            _ => return self.not("a number of bytes, or a size such as \"4KiB\""),
        };
        u64::try_from(count).ok().map(Bytes).filter(|&bytes| bytes <= Problem::MOST_DATA).ok_or_else(|| {
            Refusal::Mpi(
                ErrorClass::COUNT,
                format!("{name} is {count} B, outside 0 B to {}", Problem::MOST_DATA),
            )
        })
    }

    /// Seconds, or text with a unit.
    pub(super) fn time(self) -> Result<Time> {
        match self.value {
            Datum::Text(_) => self.parse(),
            Datum::Integer(seconds @ 0..) => Ok(Time::from_secs_f64(seconds as f64)),
            Datum::Number(seconds @ 0.0..) => Ok(Time::from_secs_f64(seconds)),
            _ => self.not("zero or more seconds, or a time such as \"10us\""),
        }
    }

    /// A position in a communicator of `size`. One outside it is an error of that class.
    pub(super) fn position(self, size: u32, class: ErrorClass) -> Result<u32> {
        let (name, value) = (self.name, self.integer()?);
        u32::try_from(value).ok().filter(|&position| position < size).ok_or_else(|| {
            let value = match value {
                ANY_SOURCE => "ANY_SOURCE".to_owned(),
                PROC_NULL => "PROC_NULL".to_owned(),
                _ => value.to_string(),
            };
            Refusal::Mpi(class, format!("{name} is {value}, and the ranks are 0 to {}", size - 1))
        })
    }

    /// The entries of a list, each with its index.
    pub(super) fn list(self, each: &'static str) -> Result<impl Iterator<Item = (i64, Self)>> {
        match self.value {
            Datum::Table(entries) if entries.fields.is_empty() => {
                Ok(entries.items.into_iter().map(move |(index, value)| (index, Self { name: each, value })))
            }
            _ => self.not("a list"),
        }
    }

    pub(super) fn object(self, class: Class) -> Result<[i64; 3]> {
        match self.value {
            Datum::Object(actual, numbers) if actual == class => Ok(numbers),
            _ => self.not(format_args!("a {}", class.name())),
        }
    }
}

pub(crate) type Reply = Result<Values>;
