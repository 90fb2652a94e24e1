//! Reads the stack of a Python interpreter that has loaded the library.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::NonNull,
    sync::LazyLock,
};

use collsim_protocol::Frame;

use super::sys;

const DEPTH: usize = 6;

type Object = NonNull<c_void>;

macro_rules! interpreter {
    ($($field:ident: $name:literal fn($($argument:ty),*) $(-> $result:ty)?,)*) => {
        struct Interpreter {
            $($field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        static INTERPRETER: LazyLock<Option<Interpreter>> = LazyLock::new(|| {
            Some(Interpreter {
                $($field: {
                    let address = sys::symbol($name)?;
                    // SAFETY: Python's function of that name has this type.
                    unsafe { std::mem::transmute::<Object, unsafe extern "C" fn($($argument),*) $(-> $result)?>(address) }
                },)*
            })
        });
    };
}

interpreter! {
    is_initialized: c"Py_IsInitialized" fn() -> c_int,
    lock: c"PyGILState_Ensure" fn() -> c_int,
    unlock: c"PyGILState_Release" fn(c_int),
    holds_lock: c"PyGILState_Check" fn() -> c_int,
    innermost: c"PyEval_GetFrame" fn() -> Option<Object>,
    caller: c"PyFrame_GetBack" fn(Object) -> Option<Object>,
    line: c"PyFrame_GetLineNumber" fn(Object) -> c_int,
    code: c"PyFrame_GetCode" fn(Object) -> Object,
    attribute: c"PyObject_GetAttrString" fn(Object, *const c_char) -> Option<Object>,
    encode: c"PyUnicode_EncodeFSDefault" fn(Object) -> Option<Object>,
    bytes: c"PyBytes_AsString" fn(Object) -> *const c_char,
    values: c"PyMapping_Values" fn(Object) -> Option<Object>,
    length: c"PyList_Size" fn(Object) -> isize,
    item: c"PyList_GetItem" fn(Object, isize) -> usize,
    release: c"Py_DecRef" fn(Option<Object>),
}

pub fn is_loaded() -> bool {
    INTERPRETER.is_some()
}

/// Whether this thread runs Python code, and so cannot be in the middle of taking the interpreter's lock.
pub fn is_running_here() -> bool {
    // SAFETY: Any thread may ask at any time.
    INTERPRETER.as_ref().is_some_and(|python| unsafe { (python.holds_lock)() } != 0)
}

/// Shows `look` the innermost frames of the Python code that is running. It has the interpreter's lock meanwhile.
fn walk(mut look: impl FnMut(&Interpreter, Object)) {
    let Some(python) = INTERPRETER.as_ref() else { return };
    // SAFETY: The interpreter is alive and locked. Each new reference is released once, and a frame that is running
    // outlives its reference.
    unsafe {
        if (python.is_initialized)() == 0 {
            return;
        }
        let lock = (python.lock)();
        let caller =
            |&frame: &Object| (python.caller)(frame).inspect(|&caller| (python.release)(Some(caller)));
        std::iter::successors((python.innermost)(), caller).take(DEPTH).for_each(|frame| look(python, frame));
        (python.unlock)(lock);
    }
}

/// Those frames, if there are any.
pub fn frames() -> Option<Vec<Frame>> {
    let mut frames = Vec::new();
    // SAFETY: The interpreter is locked, and each new reference is released once.
    walk(|python, frame| unsafe {
        let code = (python.code)(frame);
        let name = (python.attribute)(code, c"co_filename".as_ptr());
        let bytes = name.and_then(|name| (python.encode)(name));
        let file = bytes.map(|bytes| CStr::from_ptr((python.bytes)(bytes)).to_string_lossy().into_owned());
        frames.extend(file.map(|file| Frame::Script { file, line: (python.line)(frame).max(0) as u32 }));
        [Some(code), name, bytes].into_iter().for_each(|object| (python.release)(object));
    });
    Some(frames).filter(|frames| !frames.is_empty())
}

/// The line of each of those frames, and the addresses of the values of its variables.
pub fn variables() -> Option<Vec<usize>> {
    let mut words = Vec::new();
    // SAFETY: As above. The items of a list are borrowed.
    walk(|python, frame| unsafe {
        words.push((python.line)(frame) as usize);
        let variables = (python.attribute)(frame, c"f_locals".as_ptr());
        let values = variables.and_then(|variables| (python.values)(variables));
        values.into_iter().for_each(|list| {
            words.extend((0..(python.length)(list)).map(|index| (python.item)(list, index)))
        });
        [variables, values].into_iter().for_each(|object| (python.release)(object));
    });
    Some(words).filter(|words| !words.is_empty())
}
