//! The kinds of chart, each as plain data with a `draw` method.
//!
//! Panels, series and layers are named by text and appear in the order in which they are first added. The only
//! panel of a chart has the empty name. A value that is not a finite number is left out.

mod agreement;
pub(crate) mod annotations;
mod best_map;
mod lines;
mod link_load;
mod matrix;
pub(crate) mod path;
mod slope;
mod stack;
#[cfg(test)]
pub(crate) mod tests;
mod timeline;
mod wait_graph;

pub(crate) use agreement::Agreement;
pub(crate) use annotations::Moment;
pub(crate) use best_map::{BestMap, Cell};
pub use lines::{Failure, Intervals, Lines, Point};
pub(crate) use link_load::LinkLoad;
pub(crate) use matrix::Matrix;
pub use slope::Slope;
pub(crate) use stack::{Stack, StackShape};
pub(crate) use timeline::{Arrow, Ending, Inlay, InlayKind, Span, Timeline};
pub(crate) use wait_graph::{Wait, WaitGraph, Waiter};

/// Names, numbered in the order in which they first came.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    pub(crate) list: Vec<String>,
    indices: std::collections::BTreeMap<String, usize>,
}

impl Names {
    pub(crate) fn index(&mut self, name: &str) -> usize {
        self.indices.get(name).copied().unwrap_or_else(|| {
            self.indices.insert(name.to_owned(), self.list.len());
            self.list.push(name.to_owned());
            self.list.len() - 1
        })
    }

    /// The names, or the empty one alone: a chart without data still has a panel.
    fn or_unnamed(&self) -> Vec<&str> {
        if self.list.is_empty() { vec![""] } else { self.list.iter().map(String::as_str).collect() }
    }
}
