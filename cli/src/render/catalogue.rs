//! Prints the lists of algorithms, fabrics and faults.

use collsim_models::{
    AlgorithmSpec, Collective, Cost, Entry, Fabric, Fallback, Fault, FaultKind, Library, Noise, Registry,
    selection::TuningFormat,
};
use collsim_sim_core::InputError;
use serde_json::{Value, json};

use super::{Table, hanging};
use crate::output::BOLD;

/// For people, and for programs.
type Listing = (String, Value);

pub(crate) fn all_algorithms(registry: &Registry) -> Listing {
    let (mut text, mut families) = (String::new(), vec!["", "openmpi:", "mpich:"]);
    for name in registry.entries().iter().map(Entry::name) {
        let family = &name[..name.rfind(':').map_or(0, |colon| colon + 1)];
        families.extend((!families.contains(&family)).then_some(family));
    }
    for &collective in Collective::ALL {
        text += &format!("{BOLD}{collective}{BOLD:#}\n");
        for &family in &families {
            let in_family =
                |name: &str| name.strip_prefix(family).filter(|rest| !rest.contains(':')).map(str::to_owned);
            let names: Vec<_> = registry.of(collective).filter_map(|entry| in_family(entry.name())).collect();
            if !names.is_empty() {
                text += &hanging(&format!("  {family:<9}"), &names.join(", "));
            }
        }
    }
    text += "\n`native` is the library's own choice. `collsim list algorithms COLLECTIVE` says more.";
    (text, registry.entries().iter().map(describe).collect())
}

pub(crate) fn algorithms_of(collective: Collective, registry: &Registry) -> Listing {
    let mut text = String::new();
    for entry in registry.of(collective) {
        let about = entry.algorithm().about();
        text += &format!("{BOLD}{}{BOLD:#}\n", AlgorithmSpec::new(entry.name(), entry.defaults()));
        text += &hanging("  ", about.summary);
        let number =
            TuningFormat::of(Library::IntelMpi).number_of(collective, entry.name()).map(|id| id.to_string());
        let fields = [
            ("number", number.as_deref().unwrap_or("")),
            ("needs", about.restrictions),
            ("otherwise", fallback(entry).unwrap_or("")),
            ("messages", about.messages),
            ("cost", about.cost),
        ];
        for (label, value) in fields.into_iter().filter(|field| !field.1.is_empty()) {
            text += &hanging(&format!("  {label:<10}"), value);
        }
    }
    text += "\nP ranks on N nodes, size n; α is the time for a message, β for a byte of it, γ for reducing a byte.\n\
        F and Q are P rounded down and up to a power of two, and K is P rounded down to a power of the radix k.";
    (text, registry.of(collective).map(describe).collect())
}

fn fallback(entry: &Entry) -> Option<&'static str> {
    match entry.fallback() {
        Fallback::To(name) => Some(name),
        Fallback::Native => Some("native"),
        _ => None,
    }
}

fn describe(entry: &Entry) -> Value {
    let about = entry.algorithm().about();
    json!({
        "collective": entry.collective(), "name": entry.name(), "summary": about.summary, "parameters": entry.defaults(),
        "restrictions": about.restrictions, "fallback": fallback(entry), "messages": about.messages, "cost": about.cost,
    })
}

pub(crate) fn fabrics() -> Result<Listing, InputError> {
    let fabrics = Fabric::presets().map(Fabric::load).collect::<Result<Vec<_>, _>>()?;
    let mut table = Table::new(["name", "what it is", "empty message"]).left_aligned(2);
    for fabric in &fabrics {
        table.row([
            fabric.name.clone(),
            fabric.summary.clone(),
            Cost::latencies(1).time_on(fabric).to_string(),
        ]);
    }
    Ok((
        format!("{table}\n`collsim list fabrics NAME` prints a file to start your own from."),
        json!(fabrics),
    ))
}

fn fault_kinds() -> Vec<&'static FaultKind> {
    Fault::KINDS.iter().chain(Noise::KINDS).collect()
}

pub(crate) fn all_faults() -> Listing {
    let mut text = String::new();
    for group in fault_kinds().chunk_by(|a, b| a.group == b.group) {
        text += &format!("{BOLD}{}{BOLD:#}\n", group[0].group);
        text.extend(group.iter().map(|kind| hanging(&format!("  {:<23}", kind.name), kind.summary)));
    }
    text += "\nGive a fault after --fault and noise after --noise. `collsim list faults NAME` shows how.";
    (text, json!(fault_kinds()))
}

pub(crate) fn fault(name: &str) -> Result<Listing, InputError> {
    let kinds = fault_kinds();
    let kind = kinds.iter().find(|kind| kind.name.eq_ignore_ascii_case(name));
    let kind = kind.ok_or_else(|| InputError::unknown("fault", name, kinds.iter().map(|kind| kind.name)))?;
    let (option, common) = if kind.group == "noise" {
        ("--noise", &[][..])
    } else {
        ("--fault", &["at", "until", "probability"][..])
    };
    let example = format!("{option} '{}'", kind.example);
    let fields = [
        ("needs", kind.required.join(", ")),
        ("may have", [kind.optional, common].concat().join(", ")),
        ("example", example),
    ];
    let mut text = hanging(&format!("{BOLD}{}{BOLD:#}: ", kind.name), kind.summary);
    text.extend(
        fields
            .iter()
            .filter(|field| !field.1.is_empty())
            .map(|(label, value)| format!("  {label:<10}{value}\n")),
    );
    Ok((text, json!(kind)))
}
