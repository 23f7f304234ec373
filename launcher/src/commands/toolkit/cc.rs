//! `sng cc`: the system's C compiler, with our headers and library.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Result, ensure};

use super::{child, shims};

/// Set for the compiler, so that one which leads back here is refused.
const NESTED: &str = "SNG_INTERNAL_CC";

/// Options after which the compiler makes no program.
const NO_LINK: [&str; 7] = ["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only", "-r"];

/// Common options whose value is the next argument, which is then no input.
const TAKES_VALUE: [&str; 13] = [
    "-o", "-x", "-I", "-L", "-D", "-U", "-MF", "-MT", "-MQ", "-include", "-isystem", "-iquote",
    "-Xlinker",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Passed to the compiler, which is `cc` or the command in SNG_CC
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub fn run(Arguments { args }: Arguments) -> Result<ExitCode> {
    child::run_with_kit(|kit| compiler(kit, &args), cannot_start)
}

pub fn cannot_start(compiler: &Command) -> String {
    let name = compiler.get_program().display();
    format!("cannot run the C compiler `{name}` (install gcc or clang, or name one in SNG_CC)")
}

/// The command for the user's `args`. Our options come first, so that theirs win.
pub fn compiler(kit: &Path, args: &[OsString]) -> Result<Command> {
    ensure!(env::var_os(NESTED).is_none(), "`sng cc` runs itself: set SNG_CC to a real compiler");
    // Not CC: under `make CC='sng cc'` that is this very command.
    let chosen = env::var("SNG_CC").unwrap_or_default();
    let mut words = chosen.split_whitespace();
    let name = words.next().unwrap_or_else(|| {
        shims::compiler_called().filter(|name| shims::real(name).is_some()).unwrap_or("cc")
    });
    let mut command = Command::new(name);
    // A wrapper such as ccache searches for the compiler again.
    command.env("PATH", shims::search_path(&shims::inherited_path(), None)?);
    command.args(words).env(NESTED, "1");

    let inputs = inputs(args);
    let links = !inputs.is_empty() && !args.iter().any(|arg| is_any(arg, &NO_LINK));
    // Our directories come before those of a stale SNG_PATH.
    command.arg("-I").arg(kit.join("include"));
    if links {
        command.arg("-L").arg(kit.join("obj"));
    }
    if compiles_c(&inputs, args) {
        command.args(["-std=gnu17", "-fcommon"]).args(leniency(args));
        command.arg("-include").arg(kit.join("include/sng_prelude.h"));
        if has_fputc_prototype(&inputs, args) {
            command.arg("-DSNG_OWN_FPUTC_");
        }
    }
    // Old Makefiles may name a shared library before the objects that need it.
    let keeps_libraries = links && shims::compiler_called().is_some();
    command.args(keeps_libraries.then_some("-Wl,--push-state,--no-as-needed"));
    for arg in args {
        let is_library = inputs.contains(&Path::new(arg)) && Path::new(arg).ends_with("libsng.a");
        command.arg(if is_library { kit.join("obj/libsng.a").into() } else { arg.clone() });
    }
    command.args(keeps_libraries.then_some("-Wl,--pop-state"));
    if links {
        // Before glibc 2.34, the last two were apart from the C library.
        command.args(["-lsng", "-lm", "-lpthread", "-ldl"]);
    }
    Ok(command)
}

fn is_any(arg: &OsStr, options: &[&str]) -> bool {
    options.iter().any(|option| arg == *option)
}

fn inputs(args: &[OsString]) -> Vec<&Path> {
    let mut inputs = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        if is_any(arg, &TAKES_VALUE) {
            args.next();
        } else if arg == "-" || !arg.as_encoded_bytes().starts_with(b"-") {
            inputs.push(Path::new(arg));
        }
    }
    inputs
}

/// The values of an option, written joined to it or apart.
fn values<'a>(args: &'a [OsString], option: &str) -> Vec<&'a str> {
    let value = |(at, arg): (usize, &'a OsString)| match arg.to_str()?.strip_prefix(option)? {
        "" => args.get(at + 1)?.to_str(),
        joined => Some(joined),
    };
    args.iter().enumerate().filter_map(value).collect()
}

/// Options for C draw warnings, or errors, where the compiler is given only other languages.
fn compiles_c(inputs: &[&Path], args: &[OsString]) -> bool {
    let languages = values(args, "-x");
    let is_c = |input: &&Path| {
        let may_hide_c = input.as_os_str().as_encoded_bytes().starts_with(b"@");
        may_hide_c || *input == "-" || input.extension().is_some_and(|end| is_any(end, &["c", "h"]))
    };
    match languages.first() {
        None | Some(&"none") => inputs.iter().any(is_c),
        Some(_) => languages.iter().any(|language| ["c", "c-header"].contains(language)),
    }
}

/// Lets pre-standard C through. A compiler ranks a specific warning option above a general one
/// wherever it stands, so ours give way to the user's general ones.
fn leniency(args: &[OsString]) -> Vec<String> {
    let has = |options: &[&str]| args.iter().any(|arg| is_any(arg, options));
    if has(&["-Werror", "-pedantic-errors"]) {
        return Vec::new();
    }
    let implicit = if has(&["-Wall", "-Wimplicit"]) { "-Wno-error=" } else { "-Wno-" };
    let mut options = vec![
        format!("{implicit}implicit-int"),
        format!("{implicit}implicit-function-declaration"),
        "-Wno-error=int-conversion".into(),
        "-Wno-error=incompatible-pointer-types".into(),
    ];
    // The prelude's pragmas would outrank even a specific option.
    if !values(args, "-W").iter().any(|warning| warning.contains("return-")) {
        options.push("-DSNG_LENIENT_".into());
    }
    options
}

/// Whether a source, or a header of the program's own, has a prototype of `cnf_fputc`. The macro
/// for the short form would take that for a call.
fn has_fputc_prototype(inputs: &[&Path], args: &[OsString]) -> bool {
    let search_path = values(args, "-I");
    let is_source = |path: &&&Path| path.extension().is_some_and(|end| is_any(end, &["c", "h"]));
    let mut pending: Vec<PathBuf> = inputs.iter().filter(is_source).map(PathBuf::from).collect();
    pending.extend(values(args, "-include").into_iter().map(PathBuf::from));
    let mut seen = HashSet::new();
    while let Some(path) = pending.pop() {
        let is_new = path.is_file() && path.canonicalize().is_ok_and(|real| seen.insert(real));
        let Some(bytes) = is_new.then(|| fs::read(&path).ok()).flatten() else { continue };
        let text = String::from_utf8_lossy(&bytes);
        if text.split("cnf_fputc").skip(1).any(opens_with_int) {
            return true;
        }
        for header in text.lines().filter_map(included) {
            let dirs = path.parent().into_iter().chain(search_path.iter().map(Path::new));
            pending.extend(dirs.map(|dir| dir.join(header)));
        }
    }
    false
}

fn opens_with_int(text: &str) -> bool {
    let parameters = text.trim_start().strip_prefix('(').unwrap_or_default().trim_start();
    let first_word = parameters.split(|c: char| !c.is_alphanumeric() && c != '_').next();
    matches!(first_word, Some("int" | "const"))
}

fn included(line: &str) -> Option<&str> {
    let directive = line.trim_start().strip_prefix('#')?.trim_start();
    directive.strip_prefix("include")?.split(['"', '<', '>']).nth(1)
}
