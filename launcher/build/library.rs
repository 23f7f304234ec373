//! Turns the `lil` crate into `libsng.a` and `libsng.so`.
//!
//! Rust's own archive will not do. It defines `sqrt` and others, which would win over the
//! program's libm, and it clashes with any second Rust library. So it is linked into one object
//! in which only the C interface is global.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const PROFILE: &str = "libsng";

pub fn build(root: &Path, out: &Path) -> Result<()> {
    let built = compile(root, out)?;
    for path in ["Cargo.toml", "Cargo.lock", "launcher/build"] {
        watch(&root.join(path));
    }
    for package in ["lil", "lil/shm", "lil/store", "lil/wire", "perf/record"] {
        watch(&root.join(package).join("Cargo.toml"));
        watch(&root.join(package).join("src"));
    }

    let shared = out.join("libsng.so");
    run(tool("objcopy").arg("--strip-all").arg(built.join("liblil.so")).arg(&shared))?;
    let symbols = run(tool("nm").args(["-D", "--defined-only", "-P"]).arg(&shared))?;
    let exports = || symbols.lines().filter_map(|line| line.split(' ').next());

    let object = out.join("sng.o");
    run(tool("ld")
        .args(["-r", "--force-group-allocation", "--strip-debug", "-T", "build/guard.ld"])
        .args(exports().map(|name| format!("--undefined={name}")))
        .arg(built.join("liblil.a"))
        .arg("-o")
        .arg(&object))?;
    run(tool("objcopy")
        .args(exports().map(|name| format!("--keep-global-symbol={name}")))
        // Many programs define their own.
        .arg("--weaken-symbol=wall_clock")
        .arg(&object))?;
    run(tool("ar").arg("rcsD").arg(out.join("libsng.a")).arg(&object))?;
    Ok(fs::remove_file(object)?)
}

/// Runs a second Cargo, and returns the directory of its products.
fn compile(root: &Path, out: &Path) -> Result<PathBuf> {
    // `out` is TARGET/PROFILE/build/PACKAGE/out. A place beside the profiles serves them all,
    // Clippy too, and is clear of the locks that the outer Cargo holds.
    let usual_layout = out.ancestors().nth(2).is_some_and(|dir| dir.ends_with("build"));
    let base = out.ancestors().nth(4).filter(|_| usual_layout).unwrap_or(out);
    let target_dir = base.join("libsng-build");
    let target = env::var("TARGET")?;
    run(Command::new(env::var_os("CARGO").context("no CARGO")?)
        .current_dir(root)
        .args(["rustc", "--locked", "--package=lil", "--lib", "--features=c-abi"])
        .args(["--crate-type=staticlib,cdylib", "--profile", PROFILE, "--target", &target])
        .arg("--target-dir")
        .arg(&target_dir)
        .args(["--", "-Clink-arg=-Wl,-soname,libsng.so"])
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS"))?;
    Ok(target_dir.join(target).join(PROFILE))
}

/// One of the binutils. `OBJCOPY` and the like name others, as for a cross build.
fn tool(name: &str) -> Command {
    let variable = name.to_uppercase();
    println!("cargo::rerun-if-env-changed={variable}");
    Command::new(env::var_os(variable).unwrap_or_else(|| name.into()))
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{command:?} failed: {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Has Cargo run this script again when `path` changes.
pub fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
