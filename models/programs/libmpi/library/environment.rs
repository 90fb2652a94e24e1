//! Starting and ending MPI, and what a program may ask about its surroundings.

use collsim_protocol::{Answer, Call, Welcome};

use crate::{
    communicators,
    entry::enter,
    error::{Class, Result, warn},
    handlers,
    handles::Handle,
    infos, messages,
    pointers::{Address, Aint, Pointer, Text},
    process::{
        Global, channel, clock, heap,
        life::{self, Phase},
        python,
    },
};

const THREAD_SINGLE: i32 = 0;
const THREAD_SERIALIZED: i32 = 2;
const THREAD_MULTIPLE: i32 = 3;
/// The program's own error classes and codes count up from here.
const LAST_CODE: i32 = 0x3fff_ffff;

static WELCOME: Global<Option<Welcome>> = Global::new(None);
static THREAD_LEVEL: Global<i32> = Global::new(THREAD_SINGLE);
/// The class and the text of each of the program's own codes.
static OWN_CODES: Global<Vec<(i32, Vec<u8>)>> = Global::new(Vec::new());

fn init() -> Result {
    let Answer::Welcome { welcome } = channel::ask(Call::Init) else {
        return Err(error!(INTERN, "the simulator has not answered MPI_Init"));
    };
    life::begin();
    python::watch_exceptions();
    communicators::begin(&welcome);
    clock::start(welcome.measures);
    crate::collectives::ASKS_FOR_ROOTS.replace(welcome.changes_roots);
    WELCOME.replace(Some(welcome));
    Ok(())
}

pub fn last_used_code() -> i32 {
    LAST_CODE + OWN_CODES.with(|codes| codes.len() as i32)
}

fn add_code(class: Option<i32>) -> i32 {
    let code = last_used_code() + 1;
    OWN_CODES.with(|codes| codes.push((class.unwrap_or(code), Vec::new())));
    code
}

fn with_own_code<R>(code: i32, action: impl FnOnce(&mut (i32, Vec<u8>)) -> R) -> Option<R> {
    OWN_CODES.with(|codes| codes.get_mut(usize::try_from(code.checked_sub(LAST_CODE + 1)?).ok()?).map(action))
}

fn class_of(code: i32) -> i32 {
    with_own_code(code, |own| own.0).unwrap_or(handlers::class_of(code).0)
}

/// Memory from the C library's heap.
pub fn allocate(size: Aint) -> Result<Address> {
    ensure!(size >= 0, ARG, "the size is {size}");
    let mut address = 0;
    let error = heap::posix_memalign(&mut address, 64, size as usize);
    ensure!(error == 0, NO_MEM, "{size} bytes cannot be allocated");
    heap::note(address, size as usize);
    Ok(Address(address))
}

pub fn deallocate(address: Address) {
    // SAFETY: It is from `allocate`, or the program has promised so.
    unsafe { heap::free(address.0) };
}

mpi! {
    fn MPI_Init(_argc: usize, _argv: usize) {
        init()
    }

    fn MPI_Init_thread(_argc: usize, _argv: usize, required: i32, provided: Pointer<i32>) {
        init()?;
        ensure!((THREAD_SINGLE..=THREAD_MULTIPLE).contains(&required), ARG, "{required} is no level of threading");
        THREAD_LEVEL.replace(required.min(THREAD_SERIALIZED));
        // MPICH takes a null pointer here.
        provided.set(THREAD_LEVEL.get()).or(Ok(()))
    }

    fn MPI_Finalize() {
        if let Some(exception) = python::uncaught() {
            let text = format!("the script ended with an uncaught {exception:.200}");
            warn("uncaught_exception", text, "mend that first: mpi4py finalizes after it, and other ranks may wait for ever");
        }
        let functions = crate::entry::USED.with(|used| used.iter().map(|&name| name.to_owned()).collect());
        channel::queue(Call::Used { functions });
        communicators::end()?;
        messages::end()?;
        life::finish();
        Ok(())
    }

    fn MPI_Abort(_comm: Handle, code: i32) {
        channel::end_with(Call::Abort { code })
    }

    fn MPI_Initialized(flag: Pointer<i32>) {
        flag.set(life::phase() != Phase::Starting)
    }

    fn MPI_Finalized(flag: Pointer<i32>) {
        flag.set(life::phase() == Phase::Finalized)
    }

    fn MPI_Query_thread(provided: Pointer<i32>) {
        provided.set(THREAD_LEVEL.get())
    }

    fn MPI_Is_thread_main(flag: Pointer<i32>) {
        flag.set(life::is_main_thread())
    }

    fn MPI_Pcontrol(_level: i32) {
        Ok(())
    }

    fn MPI_Get_version(version: Pointer<i32>, subversion: Pointer<i32>) {
        version.set(4)?;
        subversion.set(0)
    }

    /// The library has MPICH's ABI, and not that of the standard.
    fn MPI_Abi_get_version(major: Pointer<i32>, minor: Pointer<i32>) {
        major.set(-1)?;
        minor.set(-1)
    }

    fn MPI_Get_library_version(text: Text, length: Pointer<i32>) {
        let model = WELCOME.get().map(|welcome| format!(", modelling {}", welcome.library)).unwrap_or_default();
        length.set(text.set_text(format!("collsim with the ABI of MPICH{model}").as_bytes(), 8192)?)
    }

    fn MPI_Get_processor_name(name: Text, length: Pointer<i32>) {
        length.set(name.set_text(WELCOME.get().map(|welcome| welcome.node_name).unwrap_or_default().as_bytes(), 128)?)
    }

    fn MPI_Alloc_mem(size: Aint, info: Handle, base: Pointer<Address>) {
        infos::check(info)?;
        base.check()?.set(allocate(size)?)
    }

    fn MPI_Free_mem(base: Address) {
        deallocate(base);
        Ok(())
    }

    fn MPI_Get_address | MPI_Address(location: Aint, address: Pointer<Aint>) {
        address.set(location)
    }

    fn MPI_Error_class(code: i32, class: Pointer<i32>) {
        class.set(class_of(code))
    }

    fn MPI_Error_string(code: i32, text: Text, length: Pointer<i32>) {
        let meaning = if code == 0 { "no error" } else { Class(class_of(code)).words().1 };
        let ours = handlers::text_of(code).map_or(meaning.into(), |detail| format!("{meaning}: {detail}"));
        length.set(text.set_text(&with_own_code(code, |own| own.1.clone()).unwrap_or(ours.into()), 512)?)
    }

    fn MPI_Add_error_class(class: Pointer<i32>) {
        class.set(add_code(None))
    }

    fn MPI_Add_error_code(class: i32, code: Pointer<i32>) {
        code.set(add_code(Some(class)))
    }

    fn MPI_Add_error_string(code: i32, text: Text) {
        let text = text.text()?;
        with_own_code(code, |own| own.1 = text).ok_or_else(|| error!(ARG, "the program has not added the code {code}"))
    }

    fn MPIX_GPU_query_support(_kind: i32, flag: Pointer<i32>) {
        flag.set(false)
    }
}

export! {
    fn MPI_Wtime() -> f64 {
        let mut now = 0;
        static IS_USED: Global<bool> = Global::new(false);
        enter("MPI_Wtime", &IS_USED, &mut || {
            now = clock::read();
            Ok(())
        });
        now as f64 / 1e12
    }

    fn MPI_Wtick() -> f64 {
        1e-9
    }

    fn MPI_Aint_add(base: Aint, displacement: Aint) -> Aint {
        base.wrapping_add(displacement)
    }

    fn MPI_Aint_diff(first: Aint, second: Aint) -> Aint {
        first.wrapping_sub(second)
    }

    fn MPI_File_c2f(_file: usize) -> i32 {
        0
    }

    fn MPI_File_f2c(_file: i32) -> usize {
        0
    }

    fn MPIX_Query_cuda_support() -> i32 {
        0
    }

    fn MPIX_Query_hip_support() -> i32 {
        0
    }

    fn MPIX_Query_ze_support() -> i32 {
        0
    }
}
