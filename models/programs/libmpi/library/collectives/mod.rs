//! Collectives. The simulator runs those of an intracommunicator with the algorithm that it has chosen. The library puts
//! together those of an intercommunicator or a neighbourhood.

mod between_groups;
mod direct;
mod inner;
mod leaders;
mod plan;
mod side;
mod start;

/// Defines a collective in its blocking, nonblocking and persistent form. Its body checks the arguments, and gives
/// what can be [started](start::Start).
macro_rules! collectives {
    ($(fn $blocking:ident $immediate:ident $persistent:ident $(+ $large:ident)? ($($argument:ident: $kind:ty),* $(,)?) $body:block)*) => {$(
        const _: () = {
            use $crate::{collectives::start::Start, error::Result, handles::Handle, pointers::Pointer};

            #[allow(clippy::too_many_arguments)]
            fn prepare($($argument: $kind),*) -> Result<impl Start> $body

            mpi! {
                fn $blocking $(+ $large)? ($($argument: $kind),*) {
                    prepare($($argument),*)?.run()
                }

                fn $immediate $(+ $large)? ($($argument: $kind,)* request: Pointer<Handle>) {
                    prepare($($argument),*)?.start(false)?.publish(request)
                }

                fn $persistent $(+ $large)? ($($argument: $kind,)* info: Handle, request: Pointer<Handle>) {
                    prepare($($argument),*)?.persist(info, request)
                }
            }
        };
    )*};
}

mod movements;
mod neighbourhoods;
mod reductions;

pub use inner::{broadcast_integers, deal_integers, gather_integers};
pub use plan::ASKS_FOR_ROOTS;
