//! Compiles the MPI library, so that the crate can embed it.
//!
//! `cargo install` installs no libraries, and stable cargo cannot depend on one as a file. So this calls `rustc` itself,
//! which is why the library uses no crate but the protocol.

use std::{env, process::Command};

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn compile(name: &str, folder: &str, options: &[&str]) {
    println!("cargo::rerun-if-changed={folder}");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args([&format!("{folder}/lib.rs"), "--crate-name", name, "--edition=2024", "--cap-lints=allow"]);
    rustc.args(["--target", &variable("TARGET"), "--out-dir", &variable("OUT_DIR")]);
    rustc.args(["-Cpanic=abort", "-Cforce-unwind-tables", "-Coverflow-checks", "-Cdebug-assertions=off"]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    // Without any optimisation, a loop that polls for ever takes half a minute to be found.
    let level = if variable("PROFILE") == "release" { "2".to_owned() } else { variable("OPT_LEVEL") };
    rustc.arg(format!("-Copt-level={level}"));
    assert!(rustc.args(options).status().expect("rustc starts").success(), "{folder} does not compile");
}

fn main() {
    let out = variable("OUT_DIR");
    let is_supported = variable("CARGO_CFG_TARGET_OS") == "linux"
        && variable("CARGO_CFG_TARGET_ENV") == "gnu"
        && variable("CARGO_CFG_TARGET_ARCH") == "x86_64";
    if !is_supported {
        return std::fs::write(format!("{out}/libmpi.so"), []).expect("OUT_DIR is writable");
    }
    compile("collsim_protocol", "protocol", &["--crate-type=rlib"]);
    let protocol = format!("--extern=collsim_protocol={out}/libcollsim_protocol.rlib");
    let links = "-Clink-arg=-Wl,-soname,libmpich.so.12,-Bsymbolic-functions";
    compile("mpi", "library", &["--crate-type=cdylib", "-Cstrip=symbols", &protocol, links]);
}
