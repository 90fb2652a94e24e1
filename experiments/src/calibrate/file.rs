//! Writes the calibrated fabric file, with the source of each value.
//!
//! It follows the fabric's serialised form, so a new field needs nothing here.

use collsim_input::to_ron;
use serde_json::Value;

use super::{Calibration, calibration::Source};

/// A value in RON, on one line. What a step or a stall leaves at its default is left out.
fn in_line(value: &Value) -> String {
    let Value::Object(fields) = value else { return value.to_string() };
    let given = fields.iter().filter(|&(_, value)| !value.is_null() && value != "0ns");
    let given: Vec<_> = given.map(|(name, value)| format!("{name}: {}", in_line(value))).collect();
    format!("({})", given.join(", "))
}

impl Calibration {
    /// The text of the fabric file.
    pub fn text(&self) -> String {
        let fabric = &self.fabric;
        let mut parts = serde_json::to_value(fabric).expect("a fabric is plain data");
        parts["link"]["rate"] = format!("{}Gb/s", fabric.link.rate.bytes_per_sec() as f64 / 125e6).into();
        let parts = parts.as_object().into_iter().flatten().filter(|(name, _)| *name != "node_classes");
        let mut body: String = parts.map(|(name, part)| self.block(name, part, 4)).collect();
        if !fabric.node_classes.is_empty() {
            let classes = fabric.node_classes.iter().map(|class| format!("        Node{},\n", to_ron(class)));
            body += &format!("    node_classes: [\n{}    ],\n", classes.collect::<String>());
        }
        format!(
            "// Written by `collsim calibrate`. What is marked as inherited comes from {:?}.\n\
             (\n    format: {},\n    name: {:?},\n    summary: {:?},\n{body})\n",
            self.base.name, fabric.format, fabric.name, fabric.summary,
        )
    }

    /// The section or the list of steps at `path`, with a line for each entry. A single value gives nothing.
    fn block(&self, path: &str, part: &Value, indent: usize) -> String {
        let (mut entries, mut lists) = (Vec::new(), String::new());
        let (open, close) = match part {
            Value::Array(steps) if !steps.is_empty() => {
                entries.extend(
                    steps.iter().enumerate().map(|(at, step)| (format!("{path}.{at}"), in_line(step))),
                );
                ('[', ']')
            }
            Value::Object(fields) => {
                for (name, value) in fields {
                    let path = format!("{path}.{name}");
                    match value {
                        Value::Null => {}
                        Value::Array(_) => lists += &self.block(&path, value, indent + 4),
                        // A variant has no quotes in RON.
                        Value::String(kind) if path == "link.kind" => {
                            entries.push((path, format!("{name}: {kind}")))
                        }
                        _ => entries.push((path, format!("{name}: {}", in_line(value)))),
                    }
                }
                ('(', ')')
            }
            _ => return String::new(),
        };
        let (name, margin) = (path.rsplit('.').next().unwrap_or(path), " ".repeat(indent));
        format!("{margin}{name}: {open}\n{}{lists}{margin}{close},\n", self.lines(&entries, indent + 4))
    }

    /// Each of the `entries` is a path and its text.
    fn lines(&self, entries: &[(String, String)], indent: usize) -> String {
        let width =
            entries.iter().map(|entry| entry.1.len() + 1).filter(|&width| width < 40).max().unwrap_or(0);
        let line = |(path, text): &(String, String)| {
            let source = match self.sources.get(path) {
                Some(Source::Fitted) => "fitted",
                Some(Source::Collectives) => "fitted to the collectives",
                Some(Source::Scaled) => "inherited, and scaled to the curves",
                Some(Source::Given) => "given",
                Some(Source::Grown) => "inherited, and scaled to the cores",
                None => "inherited",
            };
            format!("{:indent$}{:width$}  // {source}\n", "", format!("{text},"))
        };
        entries.iter().map(line).collect()
    }
}
