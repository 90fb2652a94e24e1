//! `MPI_Status`, and the functions on it.

use crate::{
    UNDEFINED,
    communicators::{ANY_SOURCE, PROC_NULL},
    datatypes::{BYTE, Datatype, Region},
    declarations,
    error::{Error, Result},
    handlers,
    handles::{self, Handle},
    pointers::{Address, Counts, Plain, Pointer, by_reference},
    process::channel,
};

pub const ANY_TAG: i32 = -1;
/// The address that stands for `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE`.
const IGNORE: usize = 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Status {
    low_bytes: u32,
    /// The high half of the size, and below it whether the request was cancelled.
    high_bytes: u32,
    source: i32,
    tag: i32,
    error: i32,
}

impl Plain for Pointer<Status> {}

impl Status {
    fn bytes(self) -> i64 {
        i64::from(self.high_bytes >> 1) << 32 | i64::from(self.low_bytes)
    }

    fn with_bytes(self, bytes: u64) -> Self {
        Self {
            low_bytes: bytes as u32,
            high_bytes: ((bytes >> 32) as u32) << 1 | self.high_bytes & 1,
            ..self
        }
    }
}

/// How an operation has ended.
#[derive(Clone)]
pub struct Outcome {
    pub source: i32,
    pub tag: i32,
    pub bytes: u64,
    pub cancelled: bool,
    pub error: Option<Error>,
}

impl Outcome {
    /// That of anything but a receive.
    pub const EMPTY: Self =
        Self { source: ANY_SOURCE, tag: ANY_TAG, bytes: 0, cancelled: false, error: None };
    pub const FROM_NOBODY: Self =
        Self { source: PROC_NULL, tag: ANY_TAG, bytes: 0, cancelled: false, error: None };

    /// What a function of the program writes to the status whose address it gets, and the error that it returns.
    pub(super) fn filled_by(function: impl FnOnce(usize) -> i32) -> Self {
        let mut status = Status { low_bytes: 0, high_bytes: 0, source: ANY_SOURCE, tag: ANY_TAG, error: 0 };
        let code = function(by_reference(&mut status));
        let error = (code != 0).then(|| Error {
            class: handlers::class_of(code),
            text: format!("the query function of the request has returned {code}"),
        });
        let Status { source, tag, high_bytes, .. } = status;
        Self { source, tag, bytes: status.bytes() as u64, cancelled: high_bytes & 1 == 1, error }
    }

    pub fn result(self) -> Result {
        self.error.map_or(Ok(()), Err)
    }

    /// Fills a status, and gives the error.
    pub fn report(self, status: Pointer<Status>) -> Result {
        status.fill(0, &self, false)?;
        self.result()
    }
}

impl Pointer<Status> {
    /// Has it checked that the variable holds `count` statuses. Passing a single one is a common mistake.
    pub(super) fn tell_of_array(self, count: usize) -> Result {
        if count > 1 && self.address() > IGNORE {
            let bytes = Region::new(Address(self.address()), (count * size_of::<Status>()) as i64, BYTE)?;
            declarations::tell_of(&bytes, false, channel::site());
        }
        Ok(())
    }

    /// Fills the status at `index`. Only a call that ends several requests sets its error.
    pub(super) fn fill(self, index: usize, outcome: &Outcome, with_error: bool) -> Result {
        if self.address() == IGNORE {
            return Ok(());
        }
        let Outcome { source, tag, bytes, cancelled, .. } = *outcome;
        let error = if with_error {
            outcome.error.as_ref().map_or(0, handlers::code_of)
        } else {
            self.at(index).get()?.error
        };
        self.at(index)
            .set(Status { low_bytes: 0, high_bytes: cancelled.into(), source, tag, error }.with_bytes(bytes))
    }

    fn status(self) -> Result<Status> {
        ensure!(self.address() != IGNORE, ARG, "the status is MPI_STATUS_IGNORE");
        self.get()
    }
}

fn elements(status: Pointer<Status>, datatype: Handle) -> Result<i64> {
    Ok(Datatype::committed(datatype)?.values_in(status.status()?.bytes()).unwrap_or(UNDEFINED.into()))
}

fn set_elements(status: Pointer<Status>, datatype: Handle, count: i64) -> Result {
    ensure!(count >= 0, COUNT, "the count is {count}");
    status.set(status.status()?.with_bytes(handles::get::<Datatype>(datatype)?.bytes_of(count) as u64))
}

mpi! {
    fn MPI_Get_count + c(status: Pointer<Status>, datatype: Handle, count: Counts) {
        let (bytes, size) = (status.status()?.bytes(), handles::get::<Datatype>(datatype)?.size);
        count.set(if bytes == 0 { 0 } else if bytes.checked_rem(size) == Some(0) { bytes / size } else { UNDEFINED.into() })
    }

    fn MPI_Get_elements + c(status: Pointer<Status>, datatype: Handle, count: Counts) {
        count.set(elements(status, datatype)?)
    }

    fn MPI_Get_elements_x(status: Pointer<Status>, datatype: Handle, count: Pointer<i64>) {
        count.set(elements(status, datatype)?)
    }

    fn MPI_Status_set_elements(status: Pointer<Status>, datatype: Handle, count: i32) {
        set_elements(status, datatype, count.into())
    }

    fn MPI_Status_set_elements_x | MPI_Status_set_elements_c(status: Pointer<Status>, datatype: Handle, count: isize) {
        set_elements(status, datatype, count as i64)
    }

    fn MPI_Test_cancelled(status: Pointer<Status>, flag: Pointer<i32>) {
        flag.set(status.status()?.high_bytes & 1 == 1)
    }

    fn MPI_Status_set_cancelled(status: Pointer<Status>, flag: i32) {
        let old = status.status()?;
        status.set(Status { high_bytes: old.high_bytes & !1 | u32::from(flag != 0), ..old })
    }

    fn MPI_Status_get_source(status: Pointer<Status>, source: Pointer<i32>) {
        source.set(status.status()?.source)
    }

    fn MPI_Status_set_source(status: Pointer<Status>, source: i32) {
        status.set(Status { source, ..status.status()? })
    }

    fn MPI_Status_get_tag(status: Pointer<Status>, tag: Pointer<i32>) {
        tag.set(status.status()?.tag)
    }

    fn MPI_Status_set_tag(status: Pointer<Status>, tag: i32) {
        status.set(Status { tag, ..status.status()? })
    }

    fn MPI_Status_get_error(status: Pointer<Status>, error: Pointer<i32>) {
        error.set(status.status()?.error)
    }

    fn MPI_Status_set_error(status: Pointer<Status>, error: i32) {
        status.set(Status { error, ..status.status()? })
    }

    /// A status is the same in all languages.
    fn MPI_Status_c2f | MPI_Status_f2c | MPI_Status_c2f08 | MPI_Status_f082c | MPI_Status_f2f08 | MPI_Status_f082f(
        from: Pointer<Status>, into: Pointer<Status>,
    ) {
        into.set(from.status()?)
    }
}
