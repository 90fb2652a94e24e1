//! The one way from a C call into the library, and the macros that export functions along it.

use crate::{
    error::Result,
    handlers,
    process::{
        Global, bring_rank_to_thread, clock,
        life::{self, Phase},
        turn::{self, Turn},
    },
};

/// The beginnings of the names of the functions that work before `MPI_Init` and after `MPI_Finalize`.
const AT_ANY_TIME: [&str; 11] = [
    "MPI_Abi_get_version",
    "MPI_Initialized",
    "MPI_Finalized",
    "MPI_Get_version",
    "MPI_Get_library_version",
    "MPI_Info_",
    "MPI_Error_",
    "MPI_Errhandler_free",
    "MPI_Wtime",
    "MPI_Abort",
    "MPI_Pcontrol",
];

/// The functions that the program has called.
pub static USED: Global<Vec<&str>> = Global::new(Vec::new());

/// Runs the body of `function`, and hands its error to the error handler. `is_used` spares it a search of [`USED`].
#[inline(never)]
pub fn enter(function: &'static str, is_used: &Global<bool>, body: &mut dyn FnMut() -> Result) -> i32 {
    let anchor = 0;
    let _turn = Turn::take(function, &anchor);
    if !is_used.replace(true) {
        USED.with(|used| used.push(function));
    }
    let mut run = || handlers::guard(&mut || check_phase(function).and_then(|()| body()));
    if turn::current().is_nested {
        return run();
    }
    clock::unmeasured(|| {
        bring_rank_to_thread();
        run()
    })
}

fn check_phase(function: &str) -> Result {
    let problem = match (life::phase(), matches!(function, "MPI_Init" | "MPI_Init_thread")) {
        (Phase::Running, false) | (Phase::Starting, true) => return Ok(()),
        _ if AT_ANY_TIME.iter().any(|start| function.starts_with(start)) => return Ok(()),
        (Phase::Starting, false) => "before MPI_Init",
        (Phase::Running, true) => "a second time",
        (Phase::Finalized, _) => "after MPI_Finalize",
    };
    Err(error!(OTHER, "{function} is called {problem}"))
}

/// Exports a C function under its name, and with a `P` before it for profilers.
macro_rules! export {
    ($(fn $name:ident $($suffix:literal)? ($($argument:ident: $kind:ty),*) -> $result:ty $body:block)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), $($suffix)?))]
            extern "C" fn plain($($argument: $kind),*) -> $result $body

            #[unsafe(export_name = concat!("P", stringify!($name), $($suffix)?))]
            extern "C" fn profiled($($argument: $kind),*) -> $result {
                plain($($argument),*)
            }
        };
    )*};
}

/// Defines functions of MPI. A body returns [`Result`], and takes [arguments](crate::pointers::Argument).
///
/// `| NAME` gives a function a second name, and `+ c` a form with 64-bit counts.
macro_rules! mpi {
    ($($(#[$doc:meta])* fn $name:ident $(| $alias:ident)* $(+ $large:ident)? ($($argument:ident: $kind:ty),* $(,)?) $body:block)*) => {$(
        const _: () = {
            $(#[$doc])*
            #[allow(clippy::too_many_arguments)]
            fn body($($argument: $kind),*) -> $crate::error::Result $body

            mpi!(@narrow body [$name $($alias)*] ($($argument: $kind),*));
            mpi!(@wide body $name [$($large)?] ($($argument: $kind),*));
        };
    )*};
    (@narrow $body:ident [$($name:ident)*] $arguments:tt) => { $(mpi!(@form $body $name "" Narrow narrow $arguments);)* };
    (@wide $body:ident $name:ident [] $arguments:tt) => {};
    (@wide $body:ident $name:ident [c] $arguments:tt) => { mpi!(@form $body $name "_c" Wide wide $arguments); };
    (@form $body:ident $name:ident $suffix:literal $form:ident $from:ident ($($argument:ident: $kind:ty),*)) => {
        export! {
            fn $name $suffix ($($argument: <$kind as $crate::pointers::Argument>::$form),*) -> i32 {
                static IS_USED: $crate::process::Global<bool> = $crate::process::Global::new(false);
                $crate::entry::enter(stringify!($name), &IS_USED, &mut || $body($(<$kind as $crate::pointers::Argument>::$from($argument)),*))
            }
        }
    };
}
