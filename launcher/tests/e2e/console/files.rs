//! What the console reads and writes.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;
use crate::support::run;

const CSL: &str = "configuration: app;\r\nm: a -> f: s (type = ts) -> m: b;\r\n";

#[test]
fn nothing_outside_the_directory_is_touched() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("inside")).unwrap();
    sandbox.write("private.csl", CSL);
    sandbox.write("inside/app.csl", CSL);
    sandbox.write("inside/notes.txt", "private");
    symlink("../private.csl", sandbox.path("inside/link.csl")).unwrap();
    symlink("../new.csl", sandbox.path("inside/dangling.csl")).unwrap();
    symlink("..", sandbox.path("inside/up")).unwrap();
    let console = Console::start(&sandbox, &["inside"]);

    let list = console.get("/applications").has(200, "app.csl").text;
    assert!(!list.contains("private") && !list.contains("link.csl"), "{list}");
    // The same contents have the same version, so only the path can be what is refused.
    let version = console.version("/application?file=app.csl");
    let absolute = sandbox.path("private.csl").display().to_string();
    for file in ["../private.csl", "link.csl", "up/private.csl", &absolute] {
        for route in ["/application", "/report"] {
            console.get(&format!("{route}?file={file}")).has(404, "is outside");
        }
        for route in ["/check", "/save", "/start"] {
            let form = [("file", file), ("version", &version), ("text", "m: x;")];
            console.post(route, &form).has(422, "is outside");
        }
    }
    console.get("/application?file=notes.txt").has(404, "not a CSL file");
    for file in ["../new", "up/new", "dangling.csl", "app.csl"] {
        console.post("/applications", &[("file", file)]).has(422, "");
    }
    for option in [("hosts", "../private.csl"), ("cwd", "up"), ("stage", "app.csl up")] {
        console.post("/start", &[("file", "app.csl"), option]).has(422, "is outside");
    }
    assert_eq!([sandbox.read("private.csl"), sandbox.read("inside/app.csl")], [CSL, CSL]);
    assert!(!sandbox.path("new.csl").exists());
}

#[test]
fn a_save_keeps_the_line_ends_and_never_overwrites_a_newer_edit() {
    let sandbox = Sandbox::new();
    sandbox.write("app.csl", CSL);
    let console = Console::start(&sandbox, &[]);
    let send = |route, version: &str, text| {
        console.post(route, &[("file", "app.csl"), ("version", version), ("text", text)])
    };
    let first = console.version("/application?file=app.csl");
    let second = send("/save", &first, "configuration: app;\nm: c;\n").between("value=\"", "\"");
    assert_eq!(sandbox.read("app.csl"), "configuration: app;\r\nm: c;\r\n");

    send("/save", &first, "from another window").has(422, "has changed since");
    sandbox.write("app.csl", "configuration: app;\r\nm: d;\r\n");
    send("/save", &second, "stale").has(422, "has changed since");
    send("/start", &second, CSL).has(422, "has changed since");
    assert_eq!(sandbox.read("app.csl"), "configuration: app;\r\nm: d;\r\n");
}

#[test]
fn problems_are_those_of_the_commands() {
    let sandbox = Sandbox::new();
    sandbox.write("app.csl", "configuration: app;\nm: a -> f: s (type = tss);");
    let console = Console::start(&sandbox, &[]);
    let said = run(&mut sandbox.sng(&["conf", "app"])).exits(1).stderr;
    assert_eq!(console.post("/start", &[("file", "app.csl")]).text, said.trim_end());
    console.get("/application?file=app.csl").has(200, "data-line=\"2\" data-column=\"22\"");

    let form = [("file", "app.csl"), ("text", CSL), ("workers", "0 --debug")];
    console.post("/start", &form).has(422, "invalid value '0 --debug' for '-n <P>'");
    assert!(sandbox.read("app.csl").contains("tss"));
}

#[test]
fn a_host_is_deselected_as_by_chosts_unless_the_file_has_changed() {
    let sandbox = Sandbox::new();
    for name in ["mine", "theirs"] {
        sandbox.write(name, "# a note\r\nlocalhost slots=2\r\nlocalhost slots=3\r\n");
    }
    let console = Console::start(&sandbox, &["--hosts", "mine"]);
    console.await_text("/hosts", "this machine");
    let version = console.version("/hosts");
    console.post("/hosts", &[("version", &version), ("deselect", "2")]).has(422, "no such line");
    console.post("/hosts", &[("version", &version), ("deselect", "1")]).has(200, "");
    console.post("/hosts", &[("version", &version), ("deselect", "0")]).has(422, "has changed");
    run(&mut sandbox.sng(&["chosts", "--hosts", "theirs", "--deselect", "2"])).succeeds();
    assert_eq!(sandbox.read("mine"), sandbox.read("theirs"));
}
