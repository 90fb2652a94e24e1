//! How users write an algorithm and its parameters.

use std::{fmt, str::FromStr};

use collsim_sim_core::{InputError, input};

use super::Parameters;

const NATIVE: &str = "native";

/// An algorithm as a user names it: `native`, `ring`, or `openmpi:chain(segment: 8KiB, fanout: 2)`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct AlgorithmSpec {
    /// A name in the registry, or `native` for the library's own choice.
    pub name: String,
    /// The knobs that are not to keep their defaults.
    pub parameters: Parameters,
}

impl AlgorithmSpec {
    /// That algorithm with those parameters.
    pub fn new(name: impl Into<String>, parameters: Parameters) -> Self {
        Self { name: name.into(), parameters }
    }

    /// Whether it leaves the choice to the library.
    pub fn is_native(&self) -> bool {
        self.name.eq_ignore_ascii_case(NATIVE)
    }

    /// Whether its name is that of a Lua file.
    pub fn is_script(&self) -> bool {
        collsim_sim_core::input::has_extension(self.name.as_ref(), "lua")
    }
}

impl Default for AlgorithmSpec {
    fn default() -> Self {
        Self::new(NATIVE, Parameters::default())
    }
}

impl fmt::Display for AlgorithmSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let knobs: Vec<_> =
            self.parameters.entries().map(|(name, value)| format!("{name}: {value}")).collect();
        if knobs.is_empty() {
            f.pad(&self.name)
        } else {
            f.pad(&format!("{}({})", self.name, knobs.join(", ")))
        }
    }
}

impl FromStr for AlgorithmSpec {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let text = text.trim();
        let (name, knobs) =
            text.strip_suffix(')').and_then(|open| open.split_once('(')).unwrap_or((text, ""));
        let mut parameters = Parameters::default();
        input::each_once(knobs.split(',').filter_map(|knob| Some(knob.split_once([':', '='])?.0.trim())))?;
        for knob in knobs.split(',').map(str::trim).filter(|knob| !knob.is_empty()) {
            let (key, value) = knob.split_once([':', '=']).ok_or_else(|| {
                InputError::new(format!("`{knob}` has no value"))
                    .fix(format!("write it like {name}(segment: 8KiB)"))
            })?;
            let (key, value) = (key.trim(), value.trim().trim_matches('"'));
            match key {
                "segment" => parameters.segment = Some(value.parse()?),
                "fanout" => parameters.fanout = Some(input::from_ron(value, key)?),
                "radix" => parameters.radix = Some(input::from_ron(value, key)?),
                "requests" => parameters.requests = Some(input::from_ron(value, key)?),
                _ => {
                    return Err(InputError::unknown(
                        "parameter",
                        key,
                        ["segment", "fanout", "radix", "requests"],
                    ));
                }
            }
        }
        Ok(Self::new(name.trim(), parameters))
    }
}

collsim_sim_core::serde_as_text!(AlgorithmSpec, "an algorithm such as \"ring\"", |spec| spec);
