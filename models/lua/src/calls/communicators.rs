//! Serves a script's calls that make and free communicators.

use collsim_mpi::{Comm, ErrorClass};

use crate::{
    arguments::{Argument, Arguments, Refusal, Reply, Result},
    session::{Session, Spec},
    value::{Class, Datum},
};

use super::define::{call, done};

const WORLD: i64 = 0;

pub(super) fn calls() -> Vec<Spec> {
    vec![
        call!("comm_world", "", comm_world()).in_polling_loops(),
        call!("comm_split", "MPI_Comm_split", split()),
        call!("comm_dup", "MPI_Comm_dup", dup()),
        call!("split", "MPI_Comm_split", split()).method_of(Class::Communicator),
        call!("dup", "MPI_Comm_dup", dup()).method_of(Class::Communicator),
        call!("free", "MPI_Comm_free", free()).method_of(Class::Communicator),
    ]
}

fn object(number: i64, comm: &Comm) -> Datum {
    Datum::Object(Class::Communicator, [number, comm.rank().into(), comm.size().into()])
}

impl Session {
    pub(crate) fn communicator(&self, number: i64) -> Result<Comm> {
        let comm = if number == WORLD { Some(&self.world) } else { self.communicators.get(&number) };
        comm.cloned()
            .ok_or_else(|| Refusal::Mpi(ErrorClass::COMM, "the communicator has been freed".to_owned()))
    }

    fn keep_communicator(&mut self, comm: Comm) -> Datum {
        let number = comm.id().into();
        object(number, self.communicators.entry(number).or_insert(comm))
    }

    async fn comm_world(&mut self, mut arguments: Arguments) -> Reply {
        arguments.end().map(|()| vec![object(WORLD, &self.world)])
    }

    async fn split(&mut self, mut arguments: Arguments) -> Reply {
        let colour = arguments.next("the colour").optional(|colour| {
            let colour = colour.integer()?;
            let text = || format!("the colour is {colour}; give 0 or more, or nil to stay out");
            u32::try_from(colour).map_err(|_| Refusal::Mpi(ErrorClass::ARG, text()))
        })?;
        let key = arguments.next("the key").optional(Argument::integer)?;
        arguments.end()?;
        let part = arguments.comm.split(colour, key.unwrap_or(0)).await?;
        Ok(vec![part.map_or(Datum::Nil, |part| self.keep_communicator(part))])
    }

    async fn dup(&mut self, mut arguments: Arguments) -> Reply {
        arguments.end()?;
        let copy = arguments.comm.dup().await?;
        Ok(vec![self.keep_communicator(copy)])
    }

    async fn free(&mut self, mut arguments: Arguments) -> Reply {
        arguments.end()?;
        let comm = self.communicators.remove(&arguments.comm.id().into());
        comm.ok_or_else(|| Refusal::Mpi(ErrorClass::COMM, "the world cannot be freed".to_owned()))?.free();
        done()
    }
}
