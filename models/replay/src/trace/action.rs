//! The actions of a trace, and the arguments that each has.

use collsim_mpi::{Collective, Comm, Layout, Problem};
use collsim_sim_core::{Bytes, InputError, Time, excerpt};

type Result<T> = std::result::Result<T, InputError>;

/// SimGrid's numbers for `MPI_ANY_TAG`, `MPI_ANY_SOURCE`, `MPI_PROC_NULL` and `MPI_UNDEFINED`. Its tracer writes the
/// last for both of the ranks.
const ANY_TAG: i64 = -444;
const ANY_SOURCE: i64 = -555;
const PROC_NULL: i64 = -666;
const UNDEFINED: i64 = -333;

/// The sizes on x86-64 of SimGrid's predefined types, by their ids.
const TYPE_SIZES: [u8; 51] = [
    8, 4, 1, 2, 8, 4, 1, // double, int, char, short, long, float, byte
    8, 1, 1, 2, 4, 8, 8, 16, 4, 1, // long long, signed and unsigned types, long double, wchar, bool
    1, 2, 4, 8, 1, 2, 4, 8, // int8_t to uint64_t
    8, 16, 32, 8, 8, // complex types, MPI_Aint, MPI_Offset
    8, 16, 16, 8, 8, 8, 16, 16, // the pairs of MPI_MAXLOC
    4, 4, 8, 16, 8, 16, 32, 1, 2, 4, 8, 16, // Fortran's reals, complexes and integers
    32, // long double and int
];
const PACKED: i64 = 57;
/// A derived type, or `MPI_DATATYPE_NULL`.
const UNNAMED: i64 = -1;

const PLAIN: [&str; 21] = [
    "init",
    "finalize",
    "compute",
    "sleep",
    "send",
    "isend",
    "recv",
    "irecv",
    "sendRecv",
    "wait",
    "waitall",
    "waitAny",
    "test",
    "Ssend",
    "ISsend",
    "bsend",
    "ibsend",
    "location",
    "comm_size",
    "comm_dup",
    "comm_split",
];

/// How `wait` and `test` name a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Message { source: u32, destination: u32, tag: i32 },
    Collective,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Receive,
    Standard,
    Synchronous,
    Buffered,
}

/// A send or a receive.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub mode: Mode,
    /// `None` is `MPI_PROC_NULL`.
    pub peer: Option<u32>,
    pub tag: i32,
    pub bytes: Bytes,
    /// For a receive from any rank: whether the line could also mean `MPI_PROC_NULL`.
    pub may_be_null: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    pub problem: Problem,
    /// What the rank gets in an alltoallv.
    pub receives: Option<Layout>,
    /// The work of a reduction, beyond that of the algorithm.
    pub flops: f64,
    pub blocks: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Compute(f64),
    Sleep(Time),
    Transfer {
        transfer: Transfer,
        blocks: bool,
    },
    SendRecv(Box<[Transfer; 2]>),
    Wait(Key),
    Test(Key),
    WaitAny,
    /// The number of requests, if the line gives it.
    WaitAll(Option<usize>),
    Collective(Box<Call>),
}

/// Where a line says less than its replay needs.
#[derive(Clone, Copy, Debug)]
pub(super) enum Gap {
    DerivedType,
    Communicator,
}

/// The arguments on one line.
pub(super) struct Arguments<'a> {
    pub words: &'a [&'a str],
    pub rank: u32,
    pub ranks: u32,
    /// The size of an element where a line gives no type.
    pub default_type: &'a mut Bytes,
    pub gap: Option<Gap>,
}

fn wrong(what: &str, word: &str) -> InputError {
    InputError::new(format!("expected {what}, not `{}`", excerpt(word)))
}

impl Arguments<'_> {
    /// `None` for an action that takes no time.
    pub(super) fn action(&mut self, name: &str) -> Result<Option<Action>> {
        let lower = name.to_ascii_lowercase();
        let action = match lower.as_str() {
            "init" => {
                *self.default_type = Bytes(if self.words.is_empty() { 1 } else { 8 });
                return Ok(None);
            }
            "finalize" | "location" | "comm_size" | "comm_dup" => return Ok(None),
            "comm_split" => {
                self.gap = Some(Gap::Communicator);
                return Ok(None);
            }
            "compute" => self.expect(1, 0, "flops").and_then(|()| self.amount(0)).map(Action::Compute),
            "sleep" => (self.expect(1, 0, "seconds").and_then(|()| self.amount(0)))
                .map(|seconds| Action::Sleep(Time::from_secs_f64(seconds))),
            "send" | "isend" => self.transfer(Mode::Standard, &lower),
            "ssend" | "issend" => self.transfer(Mode::Synchronous, &lower),
            "bsend" | "ibsend" => self.transfer(Mode::Buffered, &lower),
            "recv" | "irecv" => self.transfer(Mode::Receive, &lower),
            "sendrecv" => self.sendrecv(),
            "wait" => self.key().map(Action::Wait),
            "test" => self.key().map(Action::Test),
            "waitall" => (self.expect(0, 1, "the number of requests"))
                .map(|()| Action::WaitAll(self.words.first().and_then(|word| word.parse().ok()))),
            "waitany" => self.expect(0, 1, "the number of requests").map(|()| Action::WaitAny),
            _ => {
                let stem = lower.strip_prefix('i').unwrap_or(&lower);
                let Some((_, collective)) = collectives().find(|(known, _)| *known == stem) else {
                    let known = PLAIN.into_iter().chain(collectives().map(|(name, _)| name));
                    return Err(InputError::unknown("action", &excerpt(name), known));
                };
                self.call(collective, stem == lower).map(|call| Action::Collective(Box::new(call)))
            }
        };
        action.map(Some).map_err(|error| error.at(name))
    }

    fn expect(&self, needed: usize, optional: usize, form: &str) -> Result<()> {
        if (needed..=needed + optional).contains(&self.words.len()) {
            return Ok(());
        }
        let most = if optional > 0 { format!(" to {}", needed + optional) } else { String::new() };
        let cause = format!("expected {needed}{most} arguments, not {}", self.words.len());
        Err(InputError::new(cause).fix(format!("give {}", form.replace('P', &self.ranks.to_string()))))
    }

    fn integer(&self, at: usize, what: &str) -> Result<i64> {
        self.words[at].parse().map_err(|_| wrong(what, self.words[at]))
    }

    fn amount(&self, at: usize) -> Result<f64> {
        let amount = self.words[at].parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
        amount.ok_or_else(|| wrong("a number of 0 or more", self.words[at]))
    }

    fn element(&mut self, at: usize) -> Result<Bytes> {
        let Some(word) = self.words.get(at) else { return Ok(*self.default_type) };
        let id = self.integer(at, "the id of a type")?;
        self.gap = if id == UNNAMED { Some(Gap::DerivedType) } else { self.gap };
        let size = usize::try_from(id).ok().and_then(|id| TYPE_SIZES.get(id).copied());
        let size = size.or(matches!(id, UNNAMED | PACKED).then_some(1));
        size.map(|size| Bytes(size.into())).ok_or_else(|| {
            wrong("the id of a known type", word).fix("give the count in bytes, with the type 6")
        })
    }

    /// Counts may be written like `1e6`.
    fn bytes(&self, at: usize, element: Bytes) -> Result<Bytes> {
        let count = self.amount(at)?;
        let bytes = element * count as u64;
        if count.fract() == 0.0 && bytes <= Problem::MOST_DATA {
            return Ok(bytes);
        }
        Err(wrong(&format!("a whole count of up to {}", Problem::MOST_DATA), self.words[at]))
    }

    fn rank(&self, at: usize) -> Result<u32> {
        let rank = self.integer(at, "a rank")?;
        u32::try_from(rank).ok().filter(|&rank| rank < self.ranks).ok_or_else(|| {
            InputError::new(format!("there is no rank {rank} in a trace of {} ranks", self.ranks))
                .fix("check that the index lists the file of every rank")
        })
    }

    fn peer(&self, at: usize, mode: Mode) -> Result<Option<u32>> {
        match self.integer(at, "a rank")? {
            UNDEFINED | ANY_SOURCE | -1 if mode == Mode::Receive => Ok(Some(Comm::ANY_SOURCE)),
            UNDEFINED | PROC_NULL => Ok(None),
            _ => self.rank(at).map(Some),
        }
    }

    fn tag(&self, at: usize, mode: Mode) -> Result<i32> {
        match self.integer(at, "a tag")? {
            ANY_TAG | -1 if mode == Mode::Receive => Ok(Comm::ANY_TAG),
            tag => {
                i32::try_from(tag).ok().filter(|&tag| tag >= 0).ok_or_else(|| wrong("a tag", self.words[at]))
            }
        }
    }

    fn transfer(&mut self, mode: Mode, name: &str) -> Result<Action> {
        self.expect(3, 1, "the peer, the tag, the count and the type")?;
        let transfer = self.message(mode, self.tag(1, mode)?, [0, 2, 3])?;
        Ok(Action::Transfer { transfer, blocks: !name.starts_with('i') })
    }

    /// The transfer whose peer, count and type stand at these places. A receive of a derived type takes any size.
    fn message(&mut self, mode: Mode, tag: i32, [peer, count, kind]: [usize; 3]) -> Result<Transfer> {
        let is = |at: usize, value: i64| {
            mode == Mode::Receive && self.words.get(at).is_some_and(|word| word.parse() == Ok(value))
        };
        let (may_be_null, has_any_size) = (is(peer, UNDEFINED), is(kind, UNNAMED));
        let (peer, element) = (self.peer(peer, mode)?, self.element(kind)?);
        let bytes = self.bytes(count, element)?;
        Ok(Transfer { mode, peer, tag, bytes: if has_any_size { Bytes::ZERO } else { bytes }, may_be_null })
    }

    /// The trace has no tags for it. They are 0, as in SimGrid's replay, unless the other side shows one.
    fn sendrecv(&mut self) -> Result<Action> {
        self.expect(4, 2, "the send count, the destination, the receive count, the source and both types")?;
        let send = self.message(Mode::Standard, 0, [1, 0, 4])?;
        Ok(Action::SendRecv(Box::new([send, self.message(Mode::Receive, 0, [3, 2, 5])?])))
    }

    fn key(&self) -> Result<Key> {
        self.expect(3, 0, "the source, the destination and the tag")?;
        // The tags of SimGrid's own collectives are negative.
        if matches!(self.integer(2, "a tag")?, tag if tag < -1 && tag != ANY_TAG) {
            return Ok(Key::Collective);
        }
        let end = |at| self.peer(at, Mode::Receive).map(|peer| peer.unwrap_or(Comm::ANY_SOURCE));
        Ok(Key::Message { source: end(0)?, destination: end(1)?, tag: self.tag(2, Mode::Receive)? })
    }

    fn root(&self, at: usize) -> Result<u32> {
        if at < self.words.len() { self.rank(at) } else { Ok(0) }
    }

    /// Blocks of the count at `count` and the type at `kind`.
    fn even(&mut self, count: usize, kind: usize) -> Result<(Layout, Bytes)> {
        let element = self.element(kind)?;
        Ok((Layout::even(self.ranks, self.bytes(count, element)?), element))
    }

    /// A block for each of the counts from `first` on.
    fn uneven(&mut self, first: usize, kind: usize) -> Result<(Layout, Bytes)> {
        let element = self.element(kind)?;
        let sizes: Result<Vec<_>> =
            (first..first + self.ranks as usize).map(|at| self.bytes(at, element)).collect();
        Ok((Layout::from_sizes(&sizes?), element))
    }

    fn call(&mut self, collective: Collective, blocks: bool) -> Result<Call> {
        use Collective::*;
        if collective == ReduceScatter && self.is_traced_block() {
            let count = self.words.len() - 1;
            let element = self.element(count)?;
            let mut problem =
                Problem::new(ReduceScatterBlock, Layout::even(self.ranks, element * count as u64));
            problem.element = element;
            return Ok(Call { problem, receives: None, flops: 0.0, blocks });
        }
        let (ranks, mut root, mut flops, mut receives) = (self.ranks as usize, 0, 0.0, None);
        let (layout, element) = match collective {
            Barrier => {
                self.expect(0, 0, "none").map(|()| (Layout::even(self.ranks, Bytes::ZERO), Bytes(1)))?
            }
            Bcast => {
                self.expect(1, 2, "the count, the root and the type")?;
                root = self.root(1)?;
                self.even(0, 2)?
            }
            Reduce => {
                self.expect(2, 2, "the count, the flops, the root and the type")?;
                (flops, root) = (self.amount(1)?, self.root(2)?);
                self.even(0, 3)?
            }
            Allreduce | Exscan | ReduceScatterBlock | Scan => {
                self.expect(2, 1, "the count, the flops and the type")?;
                flops = self.amount(1)?;
                self.even(0, 2)?
            }
            ReduceScatter => {
                self.expect(ranks + 1, 1, "P receive counts, the flops and the type")?;
                flops = self.amount(ranks)?;
                self.uneven(0, ranks + 1)?
            }
            Allgather | Alltoall => {
                self.expect(2, 2, "the send count, the receive count and both types")?;
                // The tracer leaves out a receive count of 0.
                if self.words.len() == 3 && self.words[0] == "0" {
                    self.even(0, 1)?
                } else {
                    self.even(1, 3)?
                }
            }
            Allgatherv => {
                self.expect(ranks + 1, 2, "the send count, P receive counts and both types")?;
                self.uneven(1, ranks + 2)?
            }
            Alltoallv | Alltoallw => {
                self.expect(
                    2 * ranks + 2,
                    2,
                    "a total and P counts to send, the same to receive, and both types",
                )?;
                receives = Some(self.uneven(ranks + 2, 2 * ranks + 3)?.0);
                (self.uneven(1, 2 * ranks + 2)?.0, Bytes(1))
            }
            Gather | Scatter => self.rooted(collective == Gather, &mut root)?,
            Gatherv | Scatterv => self.rooted_uneven(collective == Gatherv, &mut root)?,
        };
        let mut problem = Problem::new(collective, layout);
        problem.root = root;
        // Elsewhere the ranks may count the same bytes in different types.
        problem.element = if collective.reduces() || collective == Bcast { element } else { problem.element };
        Ok(Call { problem, receives, flops, blocks })
    }

    /// The tracer writes `MPI_Reduce_scatter_block` as a `reducescatter` with a zero for each element of a block, and
    /// the type. Read as a true one, such a line would move nothing.
    fn is_traced_block(&self) -> bool {
        self.words.split_last().is_some_and(|(_, zeros)| zeros.iter().all(|&word| word == "0"))
            && self.words.len() != self.ranks as usize + 2
    }

    /// Only the root's many blocks and each other rank's own one have a meaning.
    fn rooted(&mut self, gathers: bool, root: &mut u32) -> Result<(Layout, Bytes)> {
        self.expect(2, 3, "the send count, the receive count, the root and both types")?;
        // The tracer leaves out a receive count of 0.
        if self.words.len() == 4 {
            *root = self.rank(1)?;
            let sends = gathers || *root == self.rank;
            return if sends {
                self.even(0, 2)
            } else {
                Ok((Layout::even(self.ranks, Bytes::ZERO), Bytes(1)))
            };
        }
        *root = self.root(2)?;
        if gathers == (*root == self.rank) { self.even(1, 4) } else { self.even(0, 3) }
    }

    /// A rank other than the root knows only its own block, and gets that for all of them.
    fn rooted_uneven(&mut self, gathers: bool, root: &mut u32) -> Result<(Layout, Bytes)> {
        let ranks = self.ranks as usize;
        let counts =
            if gathers { "the send count, P receive counts" } else { "P send counts, the receive count" };
        self.expect(ranks + 1, 3, &format!("{counts}, the root and both types"))?;
        *root = self.root(ranks + 1)?;
        match (gathers, *root == self.rank) {
            (true, true) => self.uneven(1, ranks + 3),
            (true, false) => self.even(0, ranks + 2),
            (false, true) => self.uneven(0, ranks + 2),
            (false, false) => self.even(ranks, ranks + 3),
        }
    }
}

/// The collectives by SimGrid's names.
fn collectives() -> impl Iterator<Item = (&'static str, Collective)> {
    let name = |collective: Collective| match collective {
        Collective::ReduceScatter => "reducescatter",
        _ => collective.name(),
    };
    Collective::ALL.iter().map(move |&collective| (name(collective), collective))
}
