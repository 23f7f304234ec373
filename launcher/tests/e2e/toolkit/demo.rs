//! `sng demo`.

use std::fs::{self, File};
use std::io::BufReader;

use nix::sys::signal::{Signal, kill};

use super::names_in;
use crate::support::{Sandbox, run, start, wait_until};

fn demo(sandbox: &Sandbox) -> std::process::Command {
    fs::create_dir(sandbox.path("tmp")).unwrap();
    let mut command = sandbox.sng(&["demo"]);
    command.env("TMPDIR", sandbox.path("tmp"));
    command
}

#[test]
fn draws_the_set_on_this_machine_and_leaves_only_the_picture() {
    let sandbox = Sandbox::new();
    sandbox.write(".sng_hosts", "a hosts file that would stop any run that read it\n");
    run(&mut demo(&sandbox)).succeeds().prints("correct").prints("iterations/s");
    assert_eq!(names_in(sandbox.path("")), [".sng_hosts", "mandelbrot.png", "tmp"]);
    assert_eq!(names_in(sandbox.path("tmp")), [""; 0]);

    let file = BufReader::new(File::open(sandbox.path("mandelbrot.png")).unwrap());
    let mut pixels = vec![0; 600 * 600 * 3];
    png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
    let is_black = |x: usize, y: usize| pixels[(y * 600 + x) * 3..][..3] == [0; 3];
    // The points -1 and 0 are in the set, and 1 is not.
    assert!(is_black(150, 299) && is_black(300, 299) && !is_black(450, 299));
}

#[test]
fn cleans_up_when_stopped() {
    let sandbox = Sandbox::new();
    sandbox.write("slow", "echo compiling; exec sleep 600");
    let compiler = format!("sh {}", sandbox.path("slow").display());
    let demo = start(demo(&sandbox).env("SNG_CC", compiler));
    wait_until("the compiler starts", || demo.stdout().contains("compiling"));
    kill(demo.pid(), Signal::SIGTERM).unwrap();
    demo.finish().exits(143);
    assert_eq!(names_in(sandbox.path("tmp")), [""; 0]);
}
