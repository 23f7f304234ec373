//! What a C program and its Makefile use. That the libraries export just what `sng.h` declares is a
//! test of the toolkit.

use super::assert_released;
use crate::support::run;
use crate::toolkit::{installed, names_in};

#[test]
fn the_headers_keep_their_declarations_and_constants() {
    let sandbox = installed();
    let offered = ["sng.h", "synergy.h"].into_iter().flat_map(|header| {
        let mut cc = sandbox.command("cc");
        // The macros that this turns off have tests of what they do.
        cc.args(["-E", "-dD", "-dI", "-DSNG_PLAIN_CALLS"]).arg(format!("kit/include/{header}"));
        entries(&run(&mut cc).succeeds().stdout)
    });
    assert_released("c.txt", offered);
}

#[test]
fn the_installed_tree_keeps_its_paths() {
    let sandbox = installed();
    let offered =
        ["bin", "include", "lib", "lib/pkgconfig", "obj"].into_iter().flat_map(|folder| {
            let names = names_in(sandbox.path("kit").join(folder));
            names.into_iter().map(move |name| format!("{folder}/{name}"))
        });
    assert_released("tree.txt", offered);
}

/// The directives and declarations that come from our own headers, each after its header's name.
fn entries(preprocessed: &str) -> Vec<String> {
    let (mut entries, mut header, mut code) = (Vec::new(), None, String::new());
    for line in preprocessed.lines().map(str::trim) {
        if line.starts_with("# ") {
            header = line.split('"').nth(1).and_then(|path| path.strip_prefix("kit/include/"));
        } else if let Some(header) = header {
            if line.starts_with('#') {
                let is_guard = line.ends_with("_H");
                entries.extend((!is_guard).then(|| format!("{header}: {line}")));
                continue;
            }
            code.extend([line, " "]);
            // A structure is one entry, so the order of its members counts.
            if line.ends_with(';') && code.matches('{').count() == code.matches('}').count() {
                entries.push(format!("{header}: {}", tidy(&std::mem::take(&mut code))));
            }
        }
    }
    entries
}

/// Drops the blanks that comments and line breaks leave.
fn tidy(code: &str) -> String {
    let code = Vec::from_iter(code.split_whitespace()).join(" ");
    code.replace(" ,", ",").replace(" )", ")").replace("( ", "(")
}
