//! Lists the calls that programs and algorithms in Lua can make.

mod barriers;
mod collectives;
mod communicators;
mod define;
mod local;
mod messages;
mod native;
mod polls;
mod requests;
mod spans;
mod values;
mod windows;

use crate::session::Spec;

/// What a script is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Program,
    Algorithm,
}

pub(super) fn of(role: Role) -> Vec<Spec> {
    let groups = match role {
        Role::Program => vec![
            local::of_programs(),
            polls::calls(),
            collectives::calls(),
            communicators::calls(),
            windows::calls(),
            barriers::calls(),
        ],
        Role::Algorithm => vec![spans::calls(), native::calls()],
    };
    groups.into_iter().chain([local::of_all(), messages::calls(), requests::calls()]).flatten().collect()
}
