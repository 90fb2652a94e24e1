//! The `collsim` command.

/// A large run allocates two futures for each rank and walks a gigabyte, which this does on huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    collsim::main_with(collsim::Registry::default())
}
