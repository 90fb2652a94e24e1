//! Serves a script's calls that concern its own rank alone.

use crate::{
    arguments::{Argument, Arguments, Refusal, Reply},
    sandbox::Budget,
    session::{Session, Spec},
    value::Datum,
};
use collsim_mpi::{ErrorClass, front_end::Pollers};
use collsim_sim_core::Time;

use super::define::{call, done};

pub(super) fn of_all() -> Vec<Spec> {
    let calls = [
        call!("print", "", print()),
        call!("bytes", "", bytes()),
        call!("seconds", "", seconds()),
        call!("node", "", node()).on_any_communicator(),
        call!("raise_budget", "", raise_budget()),
        call!("abort", "MPI_Abort", abort()).on_any_communicator(),
    ];
    calls.map(Spec::in_polling_loops).into()
}

pub(super) fn of_programs() -> Vec<Spec> {
    let calls = [
        call!("compute", "", compute()),
        call!("wtime", "", wtime()),
        call!("errors_return", "", errors_return()),
        call!("report_time", "", report_time()),
        call!("count_messages", "", count_messages()),
    ];
    calls.map(Spec::in_polling_loops).into()
}

impl Session {
    async fn print(&mut self, mut arguments: Arguments) -> Reply {
        self.world.print(arguments.next("the text").text()?);
        done()
    }

    async fn bytes(&mut self, mut arguments: Arguments) -> Reply {
        let bytes = arguments.next("the size").bytes()?;
        arguments.end().map(|()| vec![bytes.into()])
    }

    async fn seconds(&mut self, mut arguments: Arguments) -> Reply {
        let time = arguments.next("the time").time()?;
        arguments.end().map(|()| vec![Datum::Number(time.as_secs_f64())])
    }

    async fn node(&mut self, mut arguments: Arguments) -> Reply {
        let comm = arguments.comm.clone();
        let position =
            arguments.next("the rank").optional(|rank| rank.position(comm.size(), ErrorClass::RANK))?;
        let (node, slot) = comm.place_of(position.unwrap_or(comm.rank()));
        arguments.end().map(|()| vec![node.into(), slot.into()])
    }

    async fn raise_budget(&mut self, mut arguments: Arguments) -> Reply {
        let factor = u64::try_from(arguments.next("the factor").integer()?).unwrap_or(0);
        if !(1..=Budget::LARGEST_FACTOR).contains(&factor) {
            return Err(Refusal::Script(format!("the factor must be from 1 to {}", Budget::LARGEST_FACTOR)));
        }
        arguments.end()?;
        if self.world.may_raise_budget() {
            self.interpreter.sandbox.budget().raise(factor);
            Pollers::of(&self.world).raise_limits(factor);
        }
        done()
    }

    async fn abort(&mut self, mut arguments: Arguments) -> Reply {
        let reason = match arguments.next("the reason").value {
            Datum::Nil => "the script called mpi.abort".to_owned(),
            Datum::Text(text) => text,
            code => format!("the script called mpi.abort with {code}"),
        };
        self.world
            .abort(ErrorClass::OTHER, format!("{}: {reason}", self.interpreter.script.place(self.line)))
            .await
    }

    async fn compute(&mut self, mut arguments: Arguments) -> Reply {
        let duration = arguments.next("the time").time()?;
        arguments.end()?;
        match &mut self.streak {
            Some(streak) => streak.compute(duration).await,
            None => self.world.compute(duration).await,
        }
        done()
    }

    /// The time that the program has got to. In a polling loop that may lie behind the rank's clock.
    fn read_clock(&mut self) -> Time {
        self.streak.as_mut().map_or(self.world.now(), |streak| streak.read_clock())
    }

    /// Reading the clock is free, but a loop that does nothing else must see it move. The steps grow, so that a
    /// long spin is cheap and ends at most a thousandth late.
    async fn wtime(&mut self, mut arguments: Arguments) -> Reply {
        const SHORTEST_STEP: Time = Time::from_ns(1);
        arguments.end()?;
        let (mut now, (mut since, last_read)) = (self.read_clock(), self.clock_watch);
        if now == last_read {
            let step = SHORTEST_STEP.max((now - since) / 1000);
            self.world.compute(self.streak.as_mut().map_or(step, |streak| streak.unpaid(step))).await;
            now = self.read_clock();
        } else {
            since = now;
        }
        self.clock_watch = (since, now);
        Ok(vec![Datum::Number(now.as_secs_f64())])
    }

    async fn errors_return(&mut self, mut arguments: Arguments) -> Reply {
        let wanted = arguments.next("the setting").optional(Argument::flag)?;
        arguments.end()?;
        self.world.set_errors_return(wanted.unwrap_or(true));
        done()
    }

    async fn report_time(&mut self, mut arguments: Arguments) -> Reply {
        let time = arguments.next("the time").time()?;
        arguments.end()?;
        self.world.report_time(time);
        done()
    }

    async fn count_messages(&mut self, mut arguments: Arguments) -> Reply {
        let counted = arguments.next("the setting").flag()?;
        arguments.end()?;
        self.world.count_messages(counted);
        done()
    }
}
