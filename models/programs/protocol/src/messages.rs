//! The items of a rank's batch, and the simulator's replies.

use crate::{Access, Call, Signature, wire::wire};

wire! {
    /// One entry of a batch.
    pub enum Item {
        /// Describes the next site, counting from 0: the MPI function and the stack, innermost first and without the
        /// library's own frames. The function of a sleep or a crash is no MPI function.
        Site { function: String, frames: Vec<Frame> },
        /// Describes the next signature, counting from 0.
        Signature { signature: Signature },
        /// The rank has spent time outside MPI.
        Elapsed { time: u64, cause: Cause },
        /// The rank has used that much of its [`Repeats`], with so many failed polls.
        Repeated { time: u64, polls: u64, read_clock: bool },
        /// A call, or one step of it: `MPI_Sendrecv` is a receive, a send and a wait at one site. `is_first` tells
        /// the first step of a call from the later ones.
        Call { site: u32, is_first: bool, call: Call },
        /// A hash of the program's local variables in the call that has had the last reply, if that asked for it.
        State { fingerprint: u64 },
        /// Asks only for the time.
        Sync,
        /// The answer to [`Order::Combine`] or [`Order::Access`], alone in its frame.
        Combined { data: Vec<u8> },
    }

    /// A place in the program.
    #[derive(PartialOrd, Ord, Hash)]
    pub enum Frame {
        /// An address within an instruction, as the ELF file at the path `module` counts it.
        Native { module: String, offset: u64 },
        /// A line of an interpreted program.
        Script { file: String, line: u32 },
    }

    /// Why time has passed.
    #[derive(Copy)]
    pub enum Cause {
        /// The program has read the clock. No noise or fault need stretch this.
        Clock,
        /// It sleeps.
        Sleep { site: u32 },
        /// It has computed for so long on the host's CPU. See [`Welcome::measures`].
        Computed,
    }

    /// A frame from the simulator.
    pub enum Order {
        /// The batch is done.
        Resume { reply: Reply },
        /// Asks for `left ∘ right` under an [`Operation::Callback`](crate::Operation::Callback). Both hold the same
        /// number of whole elements.
        Combine { callback: u32, left: Vec<u8>, right: Vec<u8> },
        /// An access has reached this rank's window at `offset`. The answer has what was there, if the access `fetches`.
        Access { window: u32, offset: i64, access: Access, fetches: bool },
    }

    /// What a rank learns when its batch is done.
    #[derive(Default)]
    pub struct Reply {
        /// The rank's clock.
        pub now: u64,
        /// The requests that the batch has closed, each once. A request that has ended may also be told early: the
        /// rank then still sends its wait, but does not stop for it, and is not told again.
        pub done: Vec<Done>,
        /// What else the last call gives.
        pub answer: Answer,
        /// Given only after a failed poll.
        pub repeats: Option<Repeats>,
        /// Whether the next batch is to begin with an [`Item::State`].
        pub asks_for_state: bool,
    }

    /// What a call gives beside its requests.
    #[derive(Default)]
    pub enum Answer {
        /// Nothing, or a probe has found nothing.
        #[default]
        Nothing,
        /// To [`Call::Init`].
        Welcome { welcome: Welcome },
        /// A probe has found a message.
        Found { status: Status },
        /// The world ranks of a split's communicator, in order. Empty for a rank without a colour.
        Members { ranks: Vec<u32> },
        /// The root that a fault gives the call.
        Root { root: u32 },
        /// The call has failed, and the rank has asked for errors to be returned.
        Failed { error: Error },
    }

    /// A rank's place in the job.
    pub struct Welcome {
        /// Its rank in the world.
        pub rank: u32,
        /// The size of the world.
        pub ranks: u32,
        /// The number of its node.
        pub node: u32,
        /// For `MPI_Get_processor_name`.
        pub node_name: String,
        /// The library that is modelled, for `MPI_Get_library_version`.
        pub library: String,
        /// Whether to send [`Cause::Computed`] before each call, sleep and reading of the clock, which then asks for
        /// the time. Where these items stand does not depend on their times, so a run can be replayed.
        pub measures: bool,
        /// Whether to ask with [`Call::Root`] before each collective that has one.
        pub changes_roots: bool,
    }

    /// A request that has ended.
    #[derive(Default)]
    pub struct Done {
        /// Its number.
        pub request: u32,
        /// That of a receive.
        pub status: Status,
        /// What a receive or a collective has brought.
        pub data: Vec<u8>,
        /// Whether it is told early, and so is still open.
        pub early: bool,
        /// Whether it was cancelled.
        pub cancelled: bool,
        /// Its error, if the rank has asked for errors to be returned.
        pub error: Option<Error>,
    }

    /// The envelope of a message.
    #[derive(Copy, Default)]
    pub struct Status {
        /// The sender's position in the communicator.
        pub source: u32,
        /// The tag.
        pub tag: i32,
        /// The size.
        pub bytes: u64,
    }

    /// An error of MPI.
    pub struct Error {
        /// Its class by name, such as `MPI_ERR_COUNT`.
        pub class: String,
        /// What is wrong.
        pub text: String,
    }

    /// Leave to answer polls without asking. A poll that has failed in the same lull may fail again, and the program may
    /// read the clock and sleep, for as long as all that fits into `time`. Any other call ends the leave.
    #[derive(Copy)]
    pub struct Repeats {
        /// Numbers the times without news.
        pub lull: u64,
        /// What the repeats may cost together.
        pub time: u64,
        /// The cost of the poll that has just failed, if that one may be repeated.
        pub cost: Option<u64>,
    }
}
