//! Talks to the process of one rank, and notices when it ends or does not answer.

use std::{
    cell::RefCell,
    io::{self, BufReader, PipeReader, PipeWriter, Read},
    process::{Child, ExitStatus},
    rc::Rc,
    time::Duration,
};

use collsim_mpi::Rank;
use collsim_protocol::{Item, Order, Outbox, decode_all, read_frame};
use collsim_sim_core::Time;
use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{Pid, Signal, kill_process},
};

use super::{
    Output,
    watchdog::{LOOK_EVERY, Watchdog},
};

const LARGEST_BATCH: u64 = 1 << 36;
/// How long a process that is told to stop may take to say where it is.
const GRACE: Duration = Duration::from_secs(2);

/// Why a process has sent no batch.
pub(crate) enum Loss {
    Ended(ExitStatus),
    /// It was killed for taking too long.
    Stopped,
    /// It has sent something else.
    Garbled,
}

/// It is killed when it is dropped.
pub(crate) struct Process {
    orders: PipeWriter,
    outbox: Outbox,
    batches: BufReader<Listener>,
}

/// Reads from the channel. While it waits, it takes in what the process prints, and watches it.
struct Listener {
    child: Child,
    channel: PipeReader,
    rank: Rank,
    now: Time,
    output: Rc<RefCell<Output>>,
    watchdog: Watchdog,
    patience: Duration,
    was_told_to_stop: bool,
}

impl Process {
    pub(super) fn new(
        child: Child,
        (orders, channel): (PipeWriter, PipeReader),
        rank: u32,
        output: Rc<RefCell<Output>>,
        patience: Duration,
    ) -> Self {
        let (watchdog, rank) = (Watchdog::new(child.id()), Rank(rank));
        let listener = Listener {
            child,
            channel,
            rank,
            now: Time::ZERO,
            output,
            watchdog,
            patience,
            was_told_to_stop: false,
        };
        Self { orders, outbox: Outbox::new(), batches: BufReader::with_capacity(4096, listener) }
    }

    pub(crate) fn tell(&mut self, order: &Order) {
        self.outbox.push(order);
        // If the process has gone, listening will show how.
        self.outbox.send(&mut self.orders).ok();
    }

    /// Lets the process run up to its next batch. What it prints gets the time `now`.
    pub(crate) fn listen(&mut self, now: Time) -> Result<Vec<Item>, Loss> {
        let listener = self.batches.get_mut();
        listener.now = now;
        listener.watchdog.resume();
        match read_frame(&mut self.batches, LARGEST_BATCH) {
            Ok(frame) => decode_all(&frame).filter(|items| !items.is_empty()).ok_or(Loss::Garbled),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(self.batches.get_mut().end()),
            Err(_) => Err(Loss::Garbled),
        }
    }

    /// The rank has got further, so it is in no endless loop.
    pub(crate) fn note_progress(&mut self) {
        self.batches.get_mut().watchdog.reset();
    }

    /// So much of its time on the host does not count against it.
    pub(crate) fn excuse(&mut self, time: Duration) {
        self.batches.get_mut().watchdog.excuse(time);
    }

    /// Lets its further threads run until they have ended, for at most `patience`. Gives how long that took.
    pub(crate) fn wait_for_threads(&mut self, patience: Duration) -> Duration {
        const STEP: Duration = Duration::from_millis(10);
        let listener = self.batches.get_mut();
        let (tasks, mut waited) = (format!("/proc/{}/task", listener.child.id()), Duration::ZERO);
        while waited < patience && std::fs::read_dir(&tasks).is_ok_and(|threads| threads.count() > 1) {
            listener.watchdog.reset();
            listener.wait(STEP, PollFlags::empty()).ok();
            waited += STEP;
        }
        waited
    }

    pub(crate) fn was_told_to_stop(&self) -> bool {
        self.batches.get_ref().was_told_to_stop
    }

    /// The list of the files that it has loaded.
    pub(crate) fn memory_map(&self) -> String {
        std::fs::read_to_string(format!("/proc/{}/maps", self.batches.get_ref().child.id()))
            .unwrap_or_default()
    }
}

impl Listener {
    /// Waits for at most `timeout`, and says whether the channel has something.
    fn wait(&mut self, timeout: Duration, wanted: PollFlags) -> io::Result<bool> {
        let mut output = self.output.borrow_mut();
        let [stdout, stderr] = output.readers();
        // The channel comes first, so that all that was printed before a batch is seen with it.
        let mut pipes = [(&self.channel, wanted), (stdout, PollFlags::IN), (stderr, PollFlags::IN)]
            .map(|(pipe, flags)| PollFd::new(pipe, flags));
        let first = usize::from(wanted.is_empty());
        let timeout = timeout.try_into().map_err(io::Error::other)?;
        rustix::io::retry_on_intr(|| poll(&mut pipes[first..], Some(&timeout)))?;
        let [has_batch, printed @ ..] = pipes.map(|pipe| !pipe.revents().is_empty());
        for stream in (0..2).filter(|&stream| printed[stream]) {
            output.read(stream, self.rank, self.now)?;
        }
        let spent = self.watchdog.spent();
        if spent > self.patience + GRACE {
            self.child.kill()?;
        } else if spent > self.patience && !std::mem::replace(&mut self.was_told_to_stop, true) {
            kill_process(Pid::from_child(&self.child), Signal::XCPU)?;
        }
        Ok(has_batch)
    }

    /// The channel has closed, which the system does a moment before it reports the end of a process.
    fn end(&mut self) -> Loss {
        let mut pause = Duration::from_micros(50);
        loop {
            let status = self.child.try_wait();
            let has_ended = !matches!(status, Ok(None));
            let waited = self.wait(if has_ended { Duration::ZERO } else { pause }, PollFlags::empty());
            match (status, waited) {
                (Ok(Some(_)), _) if self.was_told_to_stop => return Loss::Stopped,
                (Ok(Some(status)), _) => return Loss::Ended(status),
                (Ok(None), Ok(_)) => pause = LOOK_EVERY.min(2 * pause),
                _ => return Loss::Garbled,
            }
        }
    }
}

impl Read for Listener {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.wait(LOOK_EVERY, PollFlags::IN)? {
            // A child of the process may hold the channel open.
            if self.child.try_wait()?.is_some() && !self.wait(Duration::ZERO, PollFlags::IN)? {
                return Ok(0);
            }
        }
        self.channel.read(buffer)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
