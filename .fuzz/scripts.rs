//! Any text is searched for what it loads, as a Python file and as a shell script.
#![no_main]

#[path = "../launcher/stage/src/companions/python.rs"]
mod python;
#[path = "../launcher/stage/src/companions/shell.rs"]
mod shell;
#[path = "../launcher/stage/src/companions/source.rs"]
mod source;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // An absolute one would take the search out of the program's folder.
    assert!(python::read(text).imports.iter().all(|module| module.is_relative()));
    shell::read(text);
});
