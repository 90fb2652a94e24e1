//! Calls the functions that the program would have had without this library.

use std::{
    ffi::CStr,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use super::sys;

pub static IS_LOOKING_UP: AtomicBool = AtomicBool::new(false);

/// The address of the function of that `name`, in that `version` or else the usual one. It is kept in `known`.
pub fn address(known: &AtomicUsize, name: &CStr, version: Option<&CStr>) -> usize {
    if known.load(Relaxed) == 0 {
        IS_LOOKING_UP.store(true, Relaxed);
        // SAFETY: The name and the version are C strings.
        let found = unsafe {
            match version {
                Some(version) => sys::dlvsym(sys::RTLD_NEXT, name.as_ptr(), version.as_ptr()),
                None => sys::dlsym(sys::RTLD_NEXT, name.as_ptr()),
            }
        };
        known.store(found.expose_provenance(), Relaxed);
        IS_LOOKING_UP.store(false, Relaxed);
    }
    known.load(Relaxed)
}

macro_rules! call_next {
    ($name:literal $(@ $version:literal)? ($($argument:ident: $kind:ty),*) -> $result:ty) => {{
        static KNOWN: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        let address = $crate::process::next::address(&KNOWN, $name, None$(.or(Some($version)))?);
        // SAFETY: The C library has the function, with this type. The promises of the caller are passed on.
        unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($($kind),*) -> $result>(address)($($argument),*) }
    }};
}
pub(super) use call_next;
