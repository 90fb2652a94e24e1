//! Serves a script's calls of one-sided communication.

use crate::{
    arguments::{Argument, Arguments, Refusal, Reply, Result},
    handles::{OwnWindow, Subject, offset},
    session::{Session, Spec},
    value::{Class, Datum},
};
use collsim_mpi::rma::{self, Asserts, Fetched, LockKind, Op, Place, Window};
use collsim_sim_core::Bytes;

use super::{
    define::{call, done},
    polls::not_yet,
};

pub(super) fn calls() -> Vec<Spec> {
    let methods = [
        call!("free", "MPI_Win_free", on_window(Window::free)),
        call!("complete", "MPI_Win_complete", on_window(Window::complete)),
        call!("wait", "MPI_Win_wait", on_window(Window::wait)),
        call!("unlock_all", "MPI_Win_unlock_all", on_window(Window::unlock_all)),
        call!("flush_all", "MPI_Win_flush_all", on_window(Window::flush_all)).in_polling_loops(),
        call!("flush_local_all", "MPI_Win_flush_local_all", on_window(Window::flush_local_all))
            .in_polling_loops(),
        call!("unlock", "MPI_Win_unlock", on_target(Window::unlock)),
        call!("flush", "MPI_Win_flush", on_target(Window::flush)).in_polling_loops(),
        call!("flush_local", "MPI_Win_flush_local", on_target(Window::flush_local)).in_polling_loops(),
        call!("fence", "MPI_Win_fence", open_to_all(Window::fence)),
        call!("post", "MPI_Win_post", open_to_group(Window::post)),
        call!("start", "MPI_Win_start", open_to_group(Window::start)),
        call!("lock_all", "MPI_Win_lock_all", open_to_all(Window::lock_all)),
        call!("lock", "MPI_Win_lock", lock()),
        call!("test", "MPI_Win_test", test_exposure()).in_polling_loops(),
        call!("put", "MPI_Put", put()),
        call!("get", "MPI_Get", get()),
        call!("read", "MPI_Get", read()).in_polling_loops(),
        call!("accumulate", "MPI_Accumulate", accumulate()),
        call!("fetch_and_op", "MPI_Fetch_and_op", fetch_and_op()).in_polling_loops(),
        call!("compare_and_swap", "MPI_Compare_and_swap", compare_and_swap()).in_polling_loops(),
        call!("load", "MPI_Win_sync", load()).in_polling_loops(),
        call!("store", "store", store()),
    ];
    let allocate = call!("win_allocate", "MPI_Win_allocate", win_allocate()).on_any_communicator();
    let methods = methods.into_iter().map(|spec| spec.method_of(Class::Window));
    methods.chain([allocate]).map(Spec::naming_itself).collect()
}

impl From<rma::Error> for Refusal {
    fn from(error: rma::Error) -> Self {
        Self::Mpi(error.class, error.text)
    }
}

/// The last argument of a call that opens an epoch.
fn asserts(mut arguments: Arguments) -> Result<Asserts> {
    let asserts = arguments.next("the assertions").optional(Argument::parse)?;
    arguments.end().map(|()| asserts.unwrap_or(Asserts::NONE))
}

impl Session {
    fn window(&self, arguments: &mut Arguments) -> Result<OwnWindow> {
        let [number, ..] = arguments.next("the window").object(Class::Window)?;
        let own = self.windows.get(number as usize).cloned();
        own.ok_or_else(|| Refusal::Script("the window has been changed".to_owned()))
    }

    async fn win_allocate(&mut self, mut arguments: Arguments) -> Reply {
        let size = arguments.next("the size").bytes()?;
        arguments.end()?;
        let (window, number) = (arguments.comm.win_allocate(size).await?, self.windows.len());
        self.windows.push(OwnWindow { window, number, comm: arguments.comm });
        Ok(vec![Datum::Object(Class::Window, [number as i64, 0, 0])])
    }

    async fn on_window(
        &mut self,
        mut arguments: Arguments,
        call: impl AsyncFn(&Window) -> rma::Result<()>,
    ) -> Reply {
        let window = self.window(&mut arguments)?.window;
        arguments.end()?;
        call(&window).await?;
        self.flushed()
    }

    async fn on_target(
        &mut self,
        mut arguments: Arguments,
        call: impl AsyncFn(&Window, u32) -> rma::Result<()>,
    ) -> Reply {
        let own = self.window(&mut arguments)?;
        let target = own.target(&mut arguments)?;
        arguments.end()?;
        call(&own.window, target).await?;
        self.flushed()
    }

    /// Only a flush leaves a streak of polls alive, and in that it has nothing to complete.
    fn flushed(&mut self) -> Reply {
        self.streak.iter_mut().for_each(|streak| streak.note_idle_call());
        done()
    }

    async fn open_to_all(
        &mut self,
        mut arguments: Arguments,
        call: impl AsyncFn(&Window, Asserts) -> rma::Result<()>,
    ) -> Reply {
        call(&self.window(&mut arguments)?.window, asserts(arguments)?).await?;
        done()
    }

    async fn open_to_group(
        &mut self,
        mut arguments: Arguments,
        call: impl AsyncFn(&Window, &[u32], Asserts) -> rma::Result<()>,
    ) -> Reply {
        let own = self.window(&mut arguments)?;
        call(&own.window, &own.group(&mut arguments)?, asserts(arguments)?).await?;
        done()
    }

    async fn lock(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        let target = own.target(&mut arguments)?;
        let kind = match arguments.next("the kind of lock") {
            kind @ Argument { value: Datum::Text(_), .. } => kind.parse::<LockKind>()?,
            other => other.not("\"exclusive\" or \"shared\"")?,
        };
        own.window.lock(target, kind, asserts(arguments)?).await?;
        done()
    }

    async fn test_exposure(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        arguments.end()?;
        let subject = Subject::Exposure(own.number);
        if self.replay(&subject).is_some() {
            return not_yet();
        }
        if !own.window.test().await? {
            return self.poll_failed(subject).await;
        }
        self.poll_succeeded(&subject, true);
        done()
    }

    async fn put(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        let (at, bytes) = own.extent(&mut arguments)?;
        let value = arguments.options(&["value"])?.get("value", Argument::integer)?;
        let _origin = self.world.message_buffer(bytes);
        own.window.put(at, bytes, value).await?;
        done()
    }

    async fn get(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        let (at, bytes) = own.extent(&mut arguments)?;
        arguments.end()?;
        let _origin = self.world.message_buffer(bytes);
        let _unread = own.window.get(at, bytes).await?;
        done()
    }

    async fn read(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        let at = own.place(&mut arguments)?;
        arguments.end()?;
        let get = own.window.get(at, Bytes(size_of::<i64>() as u64));
        self.fetch(&own, at, ("get", 0, 0), get, |_| true).await
    }

    async fn accumulate(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        let (at, bytes) = own.extent(&mut arguments)?;
        let mut options = arguments.options(&["op", "value"])?;
        let op = options.get("op", Argument::parse)?.unwrap_or(Op::Sum);
        let _origin = self.world.message_buffer(bytes);
        own.window.accumulate(at, bytes, op, options.get("value", Argument::integer)?.unwrap_or(0)).await?;
        done()
    }

    async fn fetch_and_op(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        let (at, op) = (own.place(&mut arguments)?, arguments.next("the operation").parse::<Op>()?);
        let operand = arguments.next("the operand").optional(Argument::integer)?.unwrap_or(0);
        arguments.end()?;
        let atomic = own.window.fetch_and_op(at, op, operand);
        self.fetch(&own, at, (op.name(), operand, 0), atomic, |old| op.apply(old, operand) == old).await
    }

    async fn compare_and_swap(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        let at = own.place(&mut arguments)?;
        let expected = arguments.next("the expected value").integer()?;
        let new = arguments.next("the new value").integer()?;
        arguments.end()?;
        let atomic = own.window.compare_and_swap(at, expected, new);
        self.fetch(&own, at, ("swap", expected, new), atomic, |old| old != expected || old == new).await
    }

    /// Makes an operation and gives the integer that it finds, which it leaves as it was if it `keeps` that one. In a
    /// long spin that counts as a failed poll.
    async fn fetch(
        &mut self,
        own: &OwnWindow,
        at: Place,
        operation: (&'static str, i64, i64),
        issue: impl Future<Output = rma::Result<Fetched>>,
        keeps: impl Fn(i64) -> bool,
    ) -> Reply {
        let subject = Subject::Remote { window: own.number, at, operation };
        if let Some(value) = self.replay(&subject) {
            own.window.note_unsent_round();
            return Ok(vec![Datum::Integer(value)]);
        }
        let value = own.window.value_of(&issue.await?).await;
        if keeps(value) && own.window.spins(at, value) {
            return self.poll_fetched(subject, value).await;
        }
        self.poll_succeeded(&subject, true);
        Ok(vec![Datum::Integer(value)])
    }

    async fn load(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        let offset = offset(&mut arguments)?;
        arguments.end()?;
        let subject = Subject::Memory { window: own.number, offset };
        match self.replay(&subject) {
            Some(value) => Ok(vec![Datum::Integer(value)]),
            None => self.poll_fetched(subject, own.window.load(offset).await?).await,
        }
    }

    async fn store(&mut self, mut arguments: Arguments) -> Reply {
        let own = self.window(&mut arguments)?;
        let (offset, value) = (offset(&mut arguments)?, arguments.next("the value").integer()?);
        arguments.end()?;
        own.window.store(offset, value).await?;
        done()
    }
}
