//! The ranks' calls of one collective, side by side.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::{Rc, Weak},
};

use collsim_sim_core::{Bytes, Time};

use super::{Call, Collective, Problem, planner::Chosen};
use crate::{
    Comm, Rank, Span,
    mpi::{CommKey, Communicator, Context},
    transport::{Activity, World},
};

/// What one rank passed to a collective, as far as all must agree on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attendance {
    pub rank: Rank,
    pub activity: Activity,
    pub root: u32,
    /// Whether a fault has made it use another communicator.
    pub is_elsewhere: bool,
    /// The largest block and the total, or zeros where each rank may have counts of its own.
    pub sizes: (Bytes, Bytes),
}

/// The first call of a meeting, which was found valid. The same call by another rank needs no check and no choice.
struct Precedent {
    context: Context,
    problem: Problem,
    chosen: Rc<Chosen>,
}

impl Precedent {
    /// Faults may give each rank an algorithm of its own.
    fn of(call: &Call) -> Option<Self> {
        let is_plain = call.comm.world().faults.is_none() && call.recv_layout == call.layout;
        let chosen = call.chosen.clone().filter(|_| is_plain)?;
        Some(Self { context: call.comm.context, problem: call.problem.clone(), chosen })
    }

    #[inline(always)]
    fn covers(&self, call: &Call) -> bool {
        self.context == call.comm.context && self.problem == call.problem && call.recv_layout == call.layout
    }
}

/// The calls that have the same number on one communicator.
pub(crate) struct Meeting {
    pub comm: Rc<Communicator>,
    /// Counts from 0.
    pub sequence: u32,
    /// The first to enter.
    pub first: Attendance,
    /// Those who differ from the first.
    pub dissent: RefCell<Vec<Attendance>>,
    precedent: Option<Precedent>,
    is_barrier: bool,
    left: Cell<u32>,
    last_entry: Cell<(Time, Rank)>,
    first_exit: Cell<(Time, Rank)>,
}

/// The collectives that some rank has entered and not all have left, and those that went wrong.
#[derive(Default)]
pub(crate) struct Meetings {
    open: RefCell<BTreeMap<(CommKey, u32), Rc<Meeting>>>,
    /// The open one that was entered last, as the next rank very likely does too.
    latest: RefCell<Option<Rc<Meeting>>>,
    /// For each communicator, the first meeting that all have left although they disagreed.
    disputed: RefCell<BTreeMap<CommKey, Rc<Meeting>>>,
    communicators: RefCell<Vec<Weak<Communicator>>>,
    left_the_world: Cell<bool>,
}

impl Meetings {
    /// The tag of the messages of [`Self::roll_call`].
    pub(crate) const ROLL_CALL: i32 = -2;

    #[inline(always)]
    fn of(comm: &Comm) -> Rc<Self> {
        comm.shared.runtime.state_or(Self::default)
    }

    /// Makes a new communicator known, so that a hang can tell who might answer a wildcard receive on it.
    pub(crate) fn introduce(comm: &Comm) {
        let meetings = Self::of(comm);
        let mut known = meetings.communicators.borrow_mut();
        if known.len() == known.capacity() {
            known.retain(|comm| comm.strong_count() > 0);
            let alive = known.len();
            known.reserve(alive);
        }
        known.push(Rc::downgrade(&comm.shared));
    }

    /// The communicators that were introduced and are still in use.
    pub(crate) fn communicators(&self) -> Vec<Rc<Communicator>> {
        self.communicators.borrow().iter().filter_map(Weak::upgrade).collect()
    }

    /// Whether a collective has run on another communicator than the world.
    pub(crate) fn left_the_world(&self) -> bool {
        self.left_the_world.get()
    }

    /// Shows `look` the open and disputed meetings of each communicator that has some, oldest first.
    pub(crate) fn by_communicator(&self, mut look: impl FnMut(&[&Meeting])) {
        let (open, disputed) = (self.open.borrow(), self.disputed.borrow());
        let mut venues = BTreeMap::<CommKey, Vec<&Meeting>>::new();
        let all = open.iter().map(|((venue, _), meeting)| (venue, meeting)).chain(&*disputed);
        all.for_each(|(venue, meeting)| venues.entry(*venue).or_default().push(meeting));
        for mut meetings in venues.into_values() {
            meetings.sort_by_key(|meeting| meeting.sequence);
            look(&meetings);
        }
    }

    /// The rank of `call` comes to the collective with that number.
    pub(super) fn enter(call: &Call, sequence: u32) -> Rc<Meeting> {
        let (this, comm) = (Self::of(&call.comm), &call.comm);
        let meeting = this.latest_if(comm, sequence).unwrap_or_else(|| this.find_or_convene(call, sequence));
        this.latest.replace(Some(meeting.clone()));
        meeting.last_entry.update(|last| last.max((comm.now(), comm.world_rank())));
        let mine = Attendance::of(call);
        if !meeting.first.agrees_with(&mine) {
            meeting.dissent.borrow_mut().push(mine);
        }
        meeting
    }

    /// The same, only if the call is just like the first of the latest meeting. It gets that one's algorithm.
    #[inline(always)]
    pub(super) fn follow_precedent(call: &mut Call, sequence: u32) -> Option<Rc<Meeting>> {
        let (comm, me) = (&call.comm, call.comm.world_rank());
        let meeting = Self::of(comm).latest_if(comm, sequence)?;
        let precedent = meeting.precedent.as_ref()?;
        let state = &mut comm.world().ranks[me];
        if !(precedent.covers(call) && std::ptr::eq(state.activity.call, meeting.first.activity.call)) {
            return None;
        }
        state.activity.algorithm = meeting.first.activity.algorithm;
        meeting.last_entry.update(|last| last.max((state.clock, me)));
        call.chosen = Some(precedent.chosen.clone());
        Some(meeting)
    }

    #[inline(always)]
    fn latest_if(&self, comm: &Comm, sequence: u32) -> Option<Rc<Meeting>> {
        let is_it =
            |latest: &&Rc<Meeting>| latest.sequence == sequence && Rc::ptr_eq(&latest.comm, &comm.shared);
        self.latest.borrow().as_ref().filter(is_it).cloned()
    }

    #[inline(never)]
    fn find_or_convene(&self, call: &Call, sequence: u32) -> Rc<Meeting> {
        let comm = &call.comm;
        let convene = || Meeting {
            comm: comm.shared.clone(),
            sequence,
            first: Attendance::of(call),
            dissent: RefCell::default(),
            precedent: Precedent::of(call),
            is_barrier: call.collective == Collective::Barrier,
            left: Cell::new(0),
            last_entry: Cell::new((comm.now(), comm.world_rank())),
            first_exit: Cell::new((Time::NEVER, comm.world_rank())),
        };
        self.left_the_world.update(|left| left || comm.shared.id != 0);
        let mut open = self.open.borrow_mut();
        open.entry((comm.shared.key(), sequence)).or_insert_with(|| Rc::new(convene())).clone()
    }

    /// All have left `meeting`.
    #[inline(never)]
    fn close(comm: &Comm, meeting: &Meeting) {
        let (this, venue) = (Self::of(comm), meeting.comm.key());
        meeting.check(&mut comm.world());
        this.latest.take();
        let closed = this.open.borrow_mut().remove(&(venue, meeting.sequence));
        if let Some(meeting) = closed.filter(|meeting| meeting.is_disputed()) {
            this.disputed.borrow_mut().entry(venue).or_insert(meeting);
        }
    }

    /// For a run without buffering: holds a rank until all have entered its collective, as MPI allows.
    pub(super) async fn roll_call(comm: &Comm) {
        let comm = comm.with_tag(Self::ROLL_CALL);
        for distance in (0..u32::BITS).map(|step| 1 << step).take_while(|&distance| distance < comm.size()) {
            comm.sendrecv(Span::EMPTY, comm.ahead(distance), Span::EMPTY, comm.behind(distance)).await;
        }
    }
}

/// What one thread has seen of the meetings whose other members run on other threads.
pub(crate) struct Minutes {
    open: BTreeMap<(CommKey, u32), Minute>,
    disputed: bool,
}

struct Minute {
    first: Attendance,
    last_entry: Time,
    /// `NEVER` unless it is a barrier.
    first_exit: Time,
    members: u32,
    left: u32,
}

impl Meetings {
    pub(crate) fn minutes(&self) -> Minutes {
        let open = self.open.borrow();
        let minute = |meeting: &Meeting| Minute {
            first: meeting.first,
            last_entry: meeting.last_entry.get().0,
            first_exit: if meeting.is_barrier { meeting.first_exit.get().0 } else { Time::NEVER },
            members: meeting.comm.group.size(),
            left: meeting.left.get(),
        };
        Minutes {
            open: open.iter().map(|(key, meeting)| (*key, minute(meeting))).collect(),
            disputed: !self.disputed.borrow().is_empty()
                || open.values().any(|meeting| meeting.is_disputed()),
        }
    }
}

impl Minutes {
    pub(crate) fn absorb(&mut self, other: Self) {
        self.disputed |= other.disputed;
        for (key, theirs) in other.open {
            let ours = self.open.entry(key).or_insert(Minute { left: 0, ..theirs });
            self.disputed |= !ours.first.agrees_with(&theirs.first);
            ours.last_entry = ours.last_entry.max(theirs.last_entry);
            ours.first_exit = ours.first_exit.min(theirs.first_exit);
            ours.left += theirs.left;
        }
    }

    /// Whether all ranks came and agreed, and none left a barrier early.
    pub(crate) fn are_in_order(&self) -> bool {
        let is_in_order =
            |minute: &Minute| minute.left == minute.members && minute.last_entry <= minute.first_exit;
        !self.disputed && self.open.values().all(is_in_order)
    }
}

impl Attendance {
    fn of(call: &Call) -> Self {
        let Call { comm, problem, .. } = call;
        let rank = comm.world_rank();
        let sizes = match problem.collective {
            Collective::Alltoallv | Collective::Gatherv | Collective::Scatterv => Default::default(),
            _ => (problem.layout.largest(), problem.layout.total()),
        };
        let (activity, is_elsewhere) =
            (comm.world().ranks[rank].activity, comm.context.communicator() != comm.shared.id);
        Self { rank, activity, root: problem.root, is_elsewhere, sizes }
    }

    #[inline(always)]
    fn agrees_with(&self, other: &Self) -> bool {
        let (mine, theirs) = (self.activity, other.activity);
        (self.root, self.sizes, mine.algorithm) == (other.root, other.sizes, theirs.algorithm)
            && self.is_elsewhere == other.is_elsewhere
            && (std::ptr::eq(mine.call, theirs.call) || mine.call == theirs.call)
    }
}

impl Meeting {
    /// The members that have entered it, or else those that have not.
    pub(crate) fn members(&self, entered: bool) -> impl Iterator<Item = Rank> {
        let has_entered = |position| self.comm.begun(position) > self.sequence;
        let members = self.comm.group.members().zip(0..);
        members.filter(move |&(_, position)| has_entered(position) == entered).map(|(member, _)| member)
    }

    #[inline(always)]
    pub(super) fn leave(&self, comm: &Comm) {
        self.first_exit.update(|first| first.min((comm.now(), comm.world_rank())));
        self.left.update(|left| left + 1);
        if self.left.get() == comm.size() {
            Meetings::close(comm, self);
        }
    }

    fn is_disputed(&self) -> bool {
        !self.dissent.borrow().is_empty()
    }

    fn check(&self, world: &mut World) {
        let ((entered, late), (left, early)) = (self.last_entry.get(), self.first_exit.get());
        let is_one_call =
            self.dissent.borrow().iter().all(|other| other.activity.call == self.first.activity.call);
        if self.is_barrier && is_one_call && left < entered {
            world.wrong_data.note("early_exit", early, || {
                let text = format!(
                    "rank {early} left MPI_Barrier at {left}, and rank {late} entered it only at {entered}"
                );
                (text, super::verify::BARRIER_FIX.to_owned())
            });
        }
    }
}
