//! The console as it is used: in a browser.

use super::browser::Browser;
use super::*;
use crate::running::fixture::{SUM, actors, await_nothing_left, farm, script};
use crate::support::run;
use crate::watching::latencies::paced;
use crate::watching::name_uniquely;

const EDITOR: &str = "#editor textarea";
const BACKSPACE: &str = "\u{e003}";
const HOME: &str = "\u{e011}";

#[test]
fn configure_run_and_read_the_report() {
    let sandbox = farm();
    sandbox.write(".sng_hosts", "localhost slots=2\nlocalhost slots=3\n");
    let console = Console::start(&sandbox, &[]);
    let Some(browser) = Browser::open(&console.address) else { return };
    browser.press("Applications");
    browser.sees(".card svg", "squarer");
    browser.look("applications");
    browser.press("app.csl");
    browser.sees("#graph", "× 5");

    browser.press("Hosts");
    browser.sees("tbody", "this machine");
    browser.press("Deselect");
    browser.sees(".deselected", "Select");
    browser.look("hosts");
    run(&mut sandbox.sng(&["chosts", "--list"])).prints("1     deselected");

    browser.go(&console.link("/application?file=app.csl"));
    browser.sees("#graph", "× 3");
    browser.type_into(EDITOR, "\nm: squarer (factr = 2);");
    browser.sees("#problems", "app.csl:3:13: error");
    browser.sees(".marks u", "factr");
    browser.look("editor");
    browser.type_into(EDITOR, &format!("{};", BACKSPACE.repeat(13)));
    browser.sees("#unsaved", "not saved");
    browser.press("Save");
    wait_until("it is saved", || sandbox.read("app.csl").ends_with("\nm: squarer;"));
    browser.sees("body:not([aria-busy]):has(#unsaved:empty) #problems:empty", "");

    browser.type_into("[name=workers]", "4");
    browser.sees("#graph", "× 4");
    browser.click("[name=profile]");
    browser.press("Run");
    browser.sees("#output", SUM.trim_end());
    browser.sees(".state", "completed");
    browser.look("ended");
    browser.press("Report");
    browser.sees("h1", "A run of app");
    assert!(sandbox.path("app-1.profile").exists());
    browser.assert_no_errors();
}

#[test]
fn watch_suspend_resume_and_kill_a_run_from_a_shell() {
    let sandbox = paced();
    let name = name_uniquely(&sandbox);
    let console = Console::start(&sandbox, &[]);
    let Some(browser) = Browser::open(&console.address) else { return };
    let started = start(sandbox.sng(&["prun", &name, "-n", "3"]).env("NAP", "20000"));
    browser.sees("#runs", &name);
    browser.look("runs");
    browser.press(&name);
    browser.sees(".graph", "/s in");
    browser.sees(".arrow.busy", "");
    browser.sees("#latencies tbody", " ms");
    browser.sees("#waits", "master\tget \"*\"\tresults");
    browser.look("run");

    browser.press("Suspend");
    browser.sees("#processes", "6 suspended");
    run(&mut sandbox.sng(&["pcheck", &name])).prints("suspended");
    browser.press("Resume");
    browser.sees(".state", "running");
    browser.press("Kill");
    browser.confirm();
    browser.sees(".state", "killed");
    started.finish().exits(143);
    browser.assert_no_errors();
    drop(console);
    await_nothing_left(&sandbox);
}

#[test]
fn a_killed_worker_shows_as_a_recovery() {
    let sandbox = actors("actor pause", "actor get");
    let console = Console::start(&sandbox, &[]);
    let key = console.run("app.csl", &[("workers", "2"), ("ft", "on")]);
    let Some(browser) = Browser::open(&console.link(&format!("/run?run={key}"))) else { return };
    browser.click(".squares .blocked[value=worker1]");
    browser.confirm();
    browser.sees("#recoveries", "worker1");
    browser.look("recovery");
    drop(console);
    browser.sees("#notice", "does not answer");
    await_nothing_left(&sandbox);
}

#[test]
fn names_and_output_stay_text() {
    const MARKUP: &str = "<b id=x>&lt;<img>";
    let sandbox = Sandbox::new();
    script(&sandbox, MARKUP, &format!("echo '</pre>{MARKUP}'"));
    let text = format!("\nconfiguration: app; m: a = \"{MARKUP}\"; /* </textarea>{MARKUP} */");
    sandbox.write(&format!("{MARKUP}.csl"), &text);
    let console = Console::start(&sandbox, &[]);
    let Some(browser) = Browser::open(&console.link("/applications")) else { return };
    let sees_as_text = |selector| {
        browser.sees(selector, MARKUP);
        assert_eq!(browser.value("document.querySelectorAll('#x, img').length"), 0);
    };
    sees_as_text(".card");
    browser.click(".card");
    sees_as_text("#graph");
    assert_eq!(browser.value("document.querySelector('textarea').value"), text);
    browser.type_into(EDITOR, MARKUP);
    sees_as_text(".marks");
    browser.type_into(EDITOR, &BACKSPACE.repeat(MARKUP.len()));
    browser.press("Run");
    sees_as_text("#output");
    sees_as_text("#run h1");
    browser.press("Runs");
    sees_as_text("#runs");
    browser.assert_no_errors();
}

#[test]
fn a_thousand_workers_and_a_million_lines_keep_the_page_small() {
    let sandbox = actors("counter", "actor get");
    script(&sandbox, "counter", "seq 1000000; exec ./actor pause");
    let console = Console::start(&sandbox, &[]);
    let key = console.run("app.csl", &[("workers", "1024")]);
    let Some(browser) = Browser::open(&console.link(&format!("/run?run={key}"))) else { return };
    browser.sees("#processes", "1,024 blocked");
    browser.sees("#output", "999999\n1000000");
    assert_eq!(browser.value("document.querySelectorAll('.squares button').length"), 1025);
    assert!(browser.value("document.querySelectorAll('*').length").as_u64().unwrap() < 1500);
    assert!(browser.value("document.body.innerText.length").as_u64().unwrap() < 3000);
    browser.look("large");

    browser.value("output.scrollTop = (output.scrollHeight - output.clientHeight) / 2");
    browser.sees("#output", "\n500000\n");
    let top = || browser.value("output.innerText.split('\\n')[0]").as_str().unwrap().to_owned();
    let above = top().parse::<u32>().unwrap() - 10;
    browser.value("output.scrollTop -= 200");
    wait_until("the pane has moved by ten lines", || top() == above.to_string());
    browser.type_into("#output", HOME);
    browser.sees("#extent", "lines 1 to ");
    let whole = console.get(&format!("/output.txt?run={key}")).text;
    assert_eq!(whole.lines().filter(|line| line.parse::<u32>().is_ok()).count(), 1_000_000);
    browser.assert_no_errors();
    drop(console);
    await_nothing_left(&sandbox);
}
