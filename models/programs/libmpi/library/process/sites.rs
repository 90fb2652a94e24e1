//! Numbers the places from which the program calls.
//!
//! To unwind the stack takes microseconds. So a site remembers where on the stack its return addresses lay, and a later
//! call from the same depth only compares those.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
};

use collsim_protocol::{Frame, Home, Item};

use super::{
    Global, clock, heap, python,
    stack::{self, Return},
    sys, turn,
};

struct Sites {
    numbers: BTreeMap<(Place, &'static str), u32>,
    /// The stacks that were seen, by anchor.
    stacks: BTreeMap<usize, Vec<Known>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Addresses(Vec<usize>),
    Lines(Vec<Frame>),
}

struct Known {
    function: &'static str,
    stack: Vec<Return>,
    site: u32,
}

static SITES: Global<Sites> = Global::new(Sites { numbers: BTreeMap::new(), stacks: BTreeMap::new() });

/// The site of the call that is under way, and its description if it is new.
pub(super) fn current() -> (u32, Option<Item>) {
    let entry = turn::current();
    if let Some(site) = entry.site {
        return (site, None);
    }
    // Python reads the clock while it waits for its lock, where to ask for that lock would be a deadlock.
    let may_ask = entry.function != clock::READING || python::is_running_here();
    // Python may run the program's finalizers here, and they may call MPI.
    let script = may_ask.then(python::frames).flatten();
    let (site, item) = SITES.with(|sites| match script {
        Some(frames) => sites.number(entry.function, Place::Lines(frames.clone()), || frames),
        None => sites.native(entry),
    });
    turn::note_site(site);
    (site, item)
}

impl Sites {
    fn native(&mut self, turn::Entry { function, anchor, .. }: turn::Entry) -> (u32, Option<Item>) {
        // SAFETY: These frames were found above this very anchor, which is in a live frame.
        let is_live = |stack: &[Return]| stack.iter().all(|frame| unsafe { frame.is_live() });
        let mut seen = self.stacks.get(&anchor).into_iter().flatten();
        if let Some(known) =
            seen.find(|known| std::ptr::eq(known.function, function) && is_live(&known.stack))
        {
            return (known.site, None);
        }
        let stack = stack::walk();
        let place = Place::Addresses(stack.iter().map(|frame| frame.address).collect());
        let (site, item) = self.number(function, place, || stack.iter().filter_map(Return::frame).collect());
        if is_live(&stack) {
            self.stacks.entry(anchor).or_default().push(Known { function, stack, site });
        }
        (site, item)
    }

    fn number(
        &mut self,
        function: &'static str,
        place: Place,
        frames: impl FnOnce() -> Vec<Frame>,
    ) -> (u32, Option<Item>) {
        let (key, next) = ((place, function), self.numbers.len() as u32);
        if let Some(&site) = self.numbers.get(&key) {
            return (site, None);
        }
        let item = Item::Site { function: function.into(), frames: frames() };
        self.numbers.insert(key, next);
        (next, Some(item))
    }
}

/// The stack as it is now.
pub(super) fn frames() -> Vec<Frame> {
    python::frames().unwrap_or_else(|| stack::walk().iter().filter_map(Return::frame).collect())
}

/// Whether `address` is on the stack of the first thread.
fn is_on_stack(address: usize) -> bool {
    /// More than any stack, and less than the gap to the other mappings.
    const DEEPEST_STACK: usize = 1 << 26;
    sys::__libc_stack_end.wrapping_sub(address) < DEEPEST_STACK
}

/// Whether `address` lies in the frame of a function that has returned.
pub fn is_in_dead_frame(address: usize) -> bool {
    is_on_stack(address)
        && is_on_stack(turn::current().anchor)
        && stack::walk().first().is_some_and(|caller| is_on_stack(caller.top()) && address < caller.top())
}

/// Where the memory at `address` is, and the frame whose code can name it.
pub fn home_of(address: usize) -> Option<(Frame, Home)> {
    if is_on_stack(address) {
        let stack = stack::walk();
        let [own, caller] =
            stack.array_windows().find(|[own, caller]| (own.top()..caller.top()).contains(&address))?;
        return Some((own.frame()?, Home::Stack { offset: address as i64 - caller.top() as i64 }));
    }
    if let Some(size) = heap::size_of_block(address) {
        let &[own, caller] = stack::walk().first_chunk()?;
        let registers = stack::KEPT_REGISTERS.into_iter().zip(own.registers).filter(|kept| kept.1 == address);
        let (registers, slots) =
            (registers.map(|kept| kept.0).collect(), slots_with(address, own.top()..caller.top()));
        return Some((own.frame()?, Home::Heap { size: size as u64, registers, slots }));
    }
    let (file, base) = stack::file_at(address)?;
    let caller = stack::walk().first()?.frame()?;
    let is_its_own = matches!(&caller, Frame::Native { module, .. } if *module == file);
    is_its_own.then_some((caller, Home::Static { address: (address - base) as u64 }))
}

/// The places of `frame` that hold `value`, counted from its end.
fn slots_with(value: usize, frame: Range<usize>) -> Vec<i64> {
    let holders = words_of(&frame).into_iter().filter(|&(_, word)| word == value);
    holders.map(|(place, _)| place as i64 - frame.end as i64).collect()
}

/// The words of `frame` with their addresses. Of a large one it gives the two ends, where compilers keep pointers and numbers.
fn words_of(frame: &Range<usize>) -> Vec<(usize, usize)> {
    const WORD: usize = size_of::<usize>();
    let (mut bytes, mut words) = (vec![0; frame.len().min(2048)], Vec::new());
    for start in [frame.start, frame.end - bytes.len()] {
        if sys::read_own_memory(start, &mut bytes) {
            let values = bytes.as_chunks::<WORD>().0.iter().map(|word| usize::from_ne_bytes(*word));
            words.extend((start..).step_by(WORD).zip(values));
        }
    }
    words
}

/// A hash of the program's variables: the callers' own, the static ones, and the start of each known block. A loop
/// that only waits leaves it as it is.
pub(super) fn fingerprint() -> u64 {
    let mut hasher = DefaultHasher::new();
    if let Some(variables) = python::variables() {
        variables.hash(&mut hasher);
    } else {
        for [own, caller] in stack::walk().array_windows() {
            (own.address, own.registers, words_of(&(own.top()..caller.top()))).hash(&mut hasher);
        }
        let starts =
            heap::blocks().map(|block| block.start..block.start + block.len().next_multiple_of(8).min(256));
        starts.chain(stack::static_variables()).for_each(|memory| words_of(&memory).hash(&mut hasher));
    }
    hasher.finish()
}
