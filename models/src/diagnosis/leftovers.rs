//! Messages that are still in a queue when all ranks have finished.

use collsim_sim_core::Lookup;

use super::{Causes, words::set_of};
use crate::{Rank, mpi::Context, transport::World};

/// Leaves out the collectives' messages on the communicators in `explained`, whose mistake is known.
pub(super) fn find_unreceived_messages(
    world: &World,
    explained: &Lookup<(u32, Rank), ()>,
    warnings: &mut Causes,
) {
    if world.messages.is_empty() {
        return;
    }
    for message in world.ranks.iter().flat_map(|(rank, _)| world.unexpected_of(rank)) {
        let (from, to, bytes) = (message.envelope.source, message.receiver, message.bytes.0);
        let context = Context(message.envelope.context);
        if !context.is_collective() {
            warnings.note(("unreceived_message", "program"), &set_of([from, to]), || {
                let (tag, limit) =
                    (message.envelope.tag, world.timing.eager_limit(message.route.within_node).0);
                let text = format!(
                    "rank {to} never received the {bytes} B with tag {tag} that rank {from} sent; a blocking \
                     send of it would hang from {} B on, above the eager limit of {limit} B",
                    limit.saturating_add(1)
                );
                (text, Some(format!("receive it on rank {to}, or check the destination and the tag")))
            });
        } else if explained.get(&(context.communicator(), to)).is_none() {
            warnings.note(("unreceived_message", "collective"), &set_of([from, to]), || {
                let text = format!(
                    "rank {to} never received {bytes} B that rank {from} sent within a collective; the next \
                     call of it would take them for its own"
                );
                (text, Some("check that the algorithm receives each message that it sends".into()))
            });
        }
    }
}
