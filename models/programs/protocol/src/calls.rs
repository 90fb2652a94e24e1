//! The calls that need the simulator. Datatypes, groups, topologies, attributes, persistent requests, buffered sends and
//! intercommunicators stay in the library, which builds them from these.

use crate::{Element, Error, Frame, Number, Operator, WindowCall, wire::wire};

wire! {
    /// What a rank asks of the simulator. A `request` is [`BLOCKING`](crate::BLOCKING), or a number that is not open.
    pub enum Call {
        /// `MPI_Init`. Only a call that ends the job can come before it.
        Init,
        /// `MPI_Finalize`. After the reply the program runs to its end, and may still sleep, fail or crash.
        Finalize,
        /// Starts a send.
        Send { comm: u32, to: u32, tag: i32, mode: Mode, signature: u32, source: Source, data: Vec<u8>, request: u32 },
        /// Starts a receive of at most `bytes`.
        Receive { pattern: Pattern, signature: u32, address: u64, bytes: u64, request: u32 },
        /// Looks for a message. With `claim`, the message is set aside under that number.
        Probe { pattern: Pattern, blocks: bool, claim: Option<u32> },
        /// Starts the receive of a message that a probe has claimed.
        ReceiveClaimed { claim: u32, signature: u32, address: u64, bytes: u64, request: u32 },
        /// Closes requests: a wait if it `blocks`, and otherwise a test. There is at least one.
        Complete { requests: Vec<u32>, quorum: Quorum, blocks: bool },
        /// Cancels a receive that has not been matched. The request stays open.
        Cancel { request: u32 },
        /// Nobody will wait for the request. Its `Done` is due with the first reply after its end.
        Forget { request: u32 },
        /// Asks whether a fault gives the collective that is about to start another root.
        Root { kind: CollectiveKind },
        /// Starts a collective.
        Collective { collective: Collective, request: u32 },
        /// Takes the time to reduce so many `bytes` at two addresses.
        ReduceLocal { from: u64, into: u64, bytes: u64 },
        /// Makes the communicator `new`, and answers with its members.
        Split { comm: u32, colour: Option<u32>, key: i32, new: u32 },
        /// Makes `new` a copy of `comm`.
        Duplicate { comm: u32, new: u32, request: u32 },
        /// Makes `new` of these world ranks, in this order. They alone call, each with the same `members`. Unless they
        /// `agree` on a context, it takes no messages, serves only blocking collectives and is never freed.
        Join { members: Vec<u32>, new: u32, agree: bool },
        /// Frees a communicator. Its open requests go on, and its number is not used again.
        Free { comm: u32 },
        /// A call on the window of that number.
        Window { window: u32, call: WindowCall },
        /// Says whether the errors of the calls that follow are returned. At first they end the job.
        ErrorsReturn { wanted: bool },
        /// The library has found something wrong that a real one lets pass. `kind` is that of the warning.
        Warn { kind: String, text: String, fix: String },
        /// The call is about to use a buffer that may be a variable of the program.
        Buffer { argument: Argument },
        /// The call is collective over `comm`, so all its ranks must make it, and with these `arguments`.
        Agree { comm: u32, arguments: String },
        /// The program has called these functions, including those that the library serves by itself.
        Used { functions: Vec<String> },
        /// An error ends the job. This and the calls below get no reply.
        Fail { error: Error },
        /// `MPI_Abort`.
        Abort { code: i32 },
        /// The library lacks the function of the site or, if `what` is not empty, that use of it.
        Unsupported { what: String },
        /// The process got a fatal signal, such as `SIGSEGV`, at the site. The simulator sends `SIGXCPU` to learn
        /// where a rank spins.
        Signal { name: String, address: Option<u64> },
        /// The process exits without `MPI_Finalize`.
        Exit { status: i32 },
    }

    /// Where the data of a send lies in the process. Here and elsewhere an address tells only which buffers are the same.
    #[derive(Copy)]
    pub struct Source {
        /// That of its first byte.
        pub address: u64,
        /// Whether its datatype has gaps.
        pub is_scattered: bool,
    }

    /// A buffer whose memory is known.
    pub struct Argument {
        /// The code that can name it.
        pub frame: Frame,
        /// Where it is.
        pub home: Home,
        /// How much of it must lie in one variable or block, if that is known.
        pub reach: Option<u64>,
        /// The first of the plain numbers that its datatype expects.
        pub values: Vec<Values>,
    }

    /// Where a buffer begins. Places in a frame count from its canonical address.
    pub enum Home {
        /// At this address of the frame's module.
        Static { address: u64 },
        /// In the frame.
        Stack { offset: i64 },
        /// At the start of a block of `size`. Its address is in these registers, as DWARF numbers them, and places of
        /// the frame.
        Heap { size: u64, registers: Vec<u32>, slots: Vec<i64> },
    }

    /// Numbers of one type in a row.
    pub struct Values {
        /// Where they begin in their buffer.
        pub offset: i64,
        /// The size of all of them.
        pub bytes: u64,
        /// Their type, such as `MPI_INT`.
        pub datatype: String,
        /// What that is.
        pub number: Number,
    }

    /// When a send may end.
    #[derive(Copy)]
    pub enum Mode {
        /// `MPI_Send`.
        Standard,
        /// `MPI_Ssend`.
        Synchronous,
        /// `MPI_Rsend`: a standard send, which promises that its receive is posted.
        Ready,
        /// `MPI_Bsend` and `MPI_Sendrecv_replace`: a standard send from a copy.
        Buffered,
    }

    /// The messages that a receive or probe matches. `None` is a wildcard.
    #[derive(Copy)]
    pub struct Pattern {
        /// The communicator.
        pub comm: u32,
        /// The sender.
        pub from: Option<u32>,
        /// The tag.
        pub tag: Option<i32>,
    }

    /// Which requests a wait or test closes.
    #[derive(Copy)]
    pub enum Quorum {
        /// All, or in a test none.
        All,
        /// One that has ended.
        Any,
        /// All that have ended.
        Some,
    }

    /// One rank's arguments of a collective. Its `Done` brings the blocks of `receives`, end to end.
    pub struct Collective {
        /// The communicator.
        pub comm: u32,
        /// Which one it is.
        pub kind: CollectiveKind,
        /// Whether the library makes it as a part of another call.
        pub is_hidden: bool,
        /// The root, or 0.
        pub root: u32,
        /// Whether the rank passed `MPI_IN_PLACE`. The other fields are filled as if it had not.
        pub in_place: bool,
        /// What it gives. `None` in a barrier, and off the root of a bcast or scatter.
        pub sends: Option<Blocks>,
        /// The blocks of `sends`, end to end.
        pub data: Vec<u8>,
        /// What it gets. `None` in a barrier, at the root of a bcast, and off the root of a gather or reduce.
        pub receives: Option<Blocks>,
        /// That of a reduction.
        pub operation: Option<Operation>,
    }

    /// The collectives. `MPI_Alltoallw` is an `Alltoallv`, and `MPI_Reduce_scatter_block` a `ReduceScatter`.
    #[derive(Copy)]
    pub enum CollectiveKind {
        Allgather,
        Allgatherv,
        Allreduce,
        Alltoall,
        Alltoallv,
        Barrier,
        Bcast,
        Exscan,
        Gather,
        Gatherv,
        Reduce,
        ReduceScatter,
        Scan,
        Scatter,
        Scatterv,
    }

    /// One side of a collective.
    pub struct Blocks {
        /// How much it is.
        pub sizes: Sizes,
        /// The size of the datatype, which may be 0.
        pub element: u64,
        /// The signature of the datatype.
        pub signature: u32,
    }

    /// The sizes of blocks.
    pub enum Sizes {
        /// A single block.
        One { bytes: u64 },
        /// A block of that size for each rank.
        Even { bytes: u64 },
        /// A size for each rank.
        Each { bytes: Vec<u64> },
    }

    /// How a reduction combines its operands.
    #[derive(Copy)]
    pub enum Operation {
        /// By [`Operator::apply`].
        BuiltIn { operator: Operator, element: Element },
        /// In the rank's process, until the collective's `Done` is told. `operator` is `None` for a user's operation.
        Callback { callback: u32, commutes: bool, operator: Option<Operator> },
    }
}
