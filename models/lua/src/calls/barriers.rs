//! Serves a script's calls of named split-phase barriers.

use collsim_mpi::rma::BarrierName;

use super::{
    define::{call, done},
    polls::not_yet,
};
use crate::{
    arguments::{Arguments, Reply, Result},
    handles::Subject,
    session::{Session, Spec},
    value::Datum,
};

pub(super) fn calls() -> Vec<Spec> {
    let calls = [
        call!("barrier_notify", "", barrier_notify()),
        call!("barrier_wait", "", barrier_wait()),
        call!("barrier_try", "", barrier_try()).in_polling_loops(),
        call!("barrier_form", "", barrier_form()),
    ];
    calls.map(Spec::on_any_communicator).into()
}

fn name(arguments: &mut Arguments) -> Result<BarrierName> {
    let id = arguments.next("the id");
    arguments.end()?;
    match &id.value {
        Datum::Nil => Ok(BarrierName::Anonymous),
        Datum::Text(flag) if flag == "mismatch" => Ok(BarrierName::Mismatch),
        Datum::Text(flag) if flag == "unnamed" => Ok(BarrierName::Unnamed),
        Datum::Integer(_) | Datum::Number(_) => id.integer().map(BarrierName::Id),
        _ => id.not("a number, nil, \"unnamed\" or \"mismatch\""),
    }
}

impl Session {
    async fn barrier_notify(&mut self, mut arguments: Arguments) -> Reply {
        let name = name(&mut arguments)?;
        arguments.comm.barrier_notify(name).await;
        done()
    }

    async fn barrier_wait(&mut self, mut arguments: Arguments) -> Reply {
        let name = name(&mut arguments)?;
        arguments.comm.barrier_wait(name).await?;
        done()
    }

    async fn barrier_try(&mut self, mut arguments: Arguments) -> Reply {
        let name = name(&mut arguments)?;
        let subject = Subject::Barrier(arguments.comm.id().into());
        if self.replay(&subject).is_some() {
            return not_yet();
        }
        if !arguments.comm.barrier_try(name).await? {
            return self.poll_failed(subject).await;
        }
        self.poll_succeeded(&subject, true);
        done()
    }

    async fn barrier_form(&mut self, mut arguments: Arguments) -> Reply {
        let form = arguments.next("the form").parse()?;
        arguments.end()?;
        arguments.comm.use_barrier_form(form);
        done()
    }
}
