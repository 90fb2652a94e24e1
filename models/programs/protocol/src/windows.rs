//! The calls on a window. Its memory stays in its rank's process, which the simulator asks to carry out each access.

use crate::{Operator, wire::wire};

wire! {
    /// A call on a window. Targets are positions in the communicator that it was made on.
    pub enum WindowCall {
        /// Makes it. Displacements count in steps of `unit`. A dynamic one has no size, and its process checks ranges.
        Create { comm: u32, size: Option<u64>, unit: u32 },
        Free,
        Fence { asserts: Asserts },
        Post { group: Vec<u32>, asserts: Asserts },
        Start { group: Vec<u32>, asserts: Asserts },
        Complete,
        Wait,
        /// A poll, which answers with `Found` once the epoch has ended.
        Test,
        Lock { target: u32, is_exclusive: bool, asserts: Asserts },
        LockAll { asserts: Asserts },
        /// Without a target it is `MPI_Win_unlock_all`.
        Unlock { target: Option<u32> },
        Flush { target: Option<u32>, is_local: bool },
        Sync,
        /// Another rank has stored to the memory of a shared window during the last `Sync`.
        SeeStore,
        /// The rank has stored to these bytes of its own memory, in the epoch that its next call is to end.
        Stored { stretches: Vec<Stretch> },
        /// The next access takes its operand from these bytes of the rank's own memory.
        Operand { stretches: Vec<Stretch> },
        /// Starts an access with the buffer at the address `origin`.
        ///
        /// What it fetches comes as the left operand of a [`Combine`](crate::Order::Combine) for `callback`. With a
        /// `request`, that ends when its buffers are free.
        Access { target: u32, displacement: i64, origin: u64, access: Access, callback: Option<u32>, request: Option<u32> },
    }

    /// What a program promises: the `MPI_MODE_` flags of windows.
    #[derive(Copy)]
    pub struct Asserts {
        /// The other side is ready.
        pub no_check: bool,
        /// The rank has not stored into its window.
        pub no_store: bool,
        /// Nobody will write to its window.
        pub no_put: bool,
        /// The fence ends no epoch.
        pub no_precede: bool,
        /// The fence begins no epoch.
        pub no_succeed: bool,
    }

    /// What is done at the target.
    pub struct Access {
        /// The memory, in order, from the displacement on.
        pub stretches: Vec<Stretch>,
        /// What becomes of it.
        pub action: Action,
        /// The origin's operand.
        pub data: Vec<u8>,
    }

    /// Bytes in a row.
    #[derive(Copy)]
    pub struct Stretch {
        /// Where they begin.
        pub offset: i64,
        /// How many they are.
        pub length: u64,
    }

    /// The kinds of access.
    pub enum Action {
        Put,
        Get,
        /// On elements of the predefined datatype of that name.
        Accumulate { operator: Operator, datatype: String },
        /// The data is the new value, and then the one to compare with.
        CompareAndSwap,
    }
}
