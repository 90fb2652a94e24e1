//! Rare long delays that single messages meet, as in the virtual network of a cloud.

use collsim_sim_core::{Bytes, Time, random::Stream};
use serde::{Deserialize, Serialize};

/// A message has one more chance to stall for each stretch of this size: what Linux hands to a NIC at once.
const SEGMENT: Bytes = Bytes::kib(64);

/// A stall lasts between `shortest` and `longest`, and one of twice the length is half as likely. A pair of ranks
/// seldom meets one. Many ranks that wait for each other all lose the time, so the loss grows with their number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
#[non_exhaustive]
pub struct Stalls {
    /// The chance that a small message stalls.
    pub probability: f64,
    /// The shortest stall.
    pub shortest: Time,
    /// The longest stall.
    pub longest: Time,
}

impl Stalls {
    /// No message stalls.
    pub const NONE: Self = Self { probability: 0.0, shortest: Time::ZERO, longest: Time::ZERO };

    /// Whether any message can stall.
    pub fn are_possible(self) -> bool {
        self.probability > 0.0 && self.longest > Time::ZERO
    }

    /// The delay of the message of `bytes` that has this `number` among those of `sender`.
    pub fn delay(self, draws: Stream, sender: u32, number: u32, bytes: Bytes) -> Time {
        let chance = self.probability * (1 + bytes.0 / SEGMENT.0) as f64;
        let draw = draws.fraction(sender.into(), number.into());
        if draw >= chance { Time::ZERO } else { self.shortest.scaled(chance / draw).min(self.longest) }
    }
}

/// As a file has them. `per_node` and `most` are those of `straggling`, which earlier files have in their place.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    #[serde(default)]
    probability: f64,
    #[serde(default)]
    shortest: Time,
    #[serde(default)]
    longest: Time,
    #[serde(default)]
    per_node: Time,
    #[serde(default)]
    most: Time,
}

impl TryFrom<Stored> for Stalls {
    type Error = &'static str;

    fn try_from(
        Stored { probability, shortest, longest, per_node, most }: Stored,
    ) -> Result<Self, Self::Error> {
        let stalls = Self { probability, shortest, longest };
        if per_node == Time::ZERO || most == Time::ZERO {
            return Ok(stalls);
        }
        if stalls != Self::NONE {
            return Err("give `probability`, `shortest` and `longest` without `per_node` and `most`");
        }
        // The machine that gave 2.1 us and 325 us in that form gives 3%, 55 us and 1.5 ms in this one.
        let probability = (per_node.as_ns_f64() / most.as_ns_f64() * 4.64).min(1.0);
        Ok(Self { probability, shortest: most.scaled(0.169), longest: most.scaled(4.62) })
    }
}
