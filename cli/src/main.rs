//! The `collsim` command.

fn main() -> std::process::ExitCode {
    collsim::main_with(collsim::Registry::default())
}
