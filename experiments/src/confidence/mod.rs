//! Says how far simulated times and leads can be trusted, from how they have fared against real machines.

mod record;
mod scope;

use collsim_sim_core::Time;
pub(crate) use scope::{merge_notes, note_if_unvalidated};

/// The share of measured pairs from which a lead is worth acting on.
const ENOUGH: f64 = 0.8;
/// No smaller lead is ever acted on.
const LEAST_LEAD: f64 = 1.02;

/// The share of measured times that lay within [`likely`].
pub const LIKELY: f64 = 0.8;

/// The share of measured pairs of algorithms that came out in the simulated order, of those in which one was simulated
/// to take about `lead` times as long as the other. Without a lead it is a toss-up.
pub fn held(lead: f64) -> f64 {
    record::LEADS.iter().rfind(|&&(least, _)| lead > least).map_or(0.5, |&(_, share)| share)
}

/// The least lead from which on leads have held in four of five measured pairs.
pub fn trusted_lead() -> f64 {
    let trusted = record::LEADS.iter().rev().take_while(|&&(_, share)| share >= ENOUGH);
    trusted.last().map_or(f64::INFINITY, |&(least, _)| least.max(LEAST_LEAD))
}

/// The factors on a simulated time between which most measured times lay.
pub fn likely_factors() -> [f64; 2] {
    record::MEASURED_OVER_SIMULATED
}

/// Where a measurement is likely to lie, if simulations gave from `least` to `most`.
pub fn likely(least: Time, most: Time) -> [Time; 2] {
    let [low, high] = likely_factors();
    [least.scaled(low), most.scaled(high)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn just_the_leads_above_the_trusted_one_have_held_often_enough() {
        let leads = (0..400).map(|step| 1.021 + f64::from(step) / 100.0);
        leads.for_each(|lead| assert_eq!(held(lead) >= ENOUGH, lead > trusted_lead(), "{lead}"));
        assert_eq!((held(1.0), held(0.3)), (0.5, 0.5));
    }

    #[test]
    fn the_manual_has_the_record() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/tuning.md")).unwrap();
        let leads: String = record::LEADS.iter().map(|(lead, _)| format!(" {lead}x |")).collect();
        let shares: String =
            record::LEADS.iter().map(|(_, share)| format!(" {:.0}% |", share * 100.0)).collect();
        let range = format!("{} to {} times", likely_factors()[0], likely_factors()[1]);
        for figures in [leads, shares, range] {
            assert!(manual.contains(&figures), "{figures}");
        }
    }
}
