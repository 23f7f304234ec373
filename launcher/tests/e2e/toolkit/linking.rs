//! The built libraries, linked by hand.

use super::{OLD_PROGRAM, fetch, installed, shell};

const LINK: &str = "-I kit/include -L kit/obj -lsng";

#[test]
fn pre_standard_c_needs_only_lsng() {
    let sandbox = installed();
    sandbox.write("old.c", OLD_PROGRAM);
    for link in ["-L kit/obj -lsng", "-L kit/lib -lsng -Wl,-rpath,$PWD/kit/lib"] {
        let line = format!("gcc -std=gnu89 old.c {link}; ./a.out");
        shell(&sandbox, &line).exits(179).prints("twice is 42");
    }
}

#[test]
fn cpp_links_and_its_exceptions_still_work() {
    let sandbox = installed();
    sandbox.write(
        "a.cpp",
        "#include <sng.h>\nint main() { try { throw wall_clock(); } catch (double) { cnf_term(); } }",
    );
    shell(&sandbox, &format!("c++ a.cpp {LINK}; ./a.out")).exits(179);
}

#[test]
fn a_programs_own_wall_clock_wins() {
    let sandbox = installed();
    sandbox.write("clock.c", "double wall_clock(void) { return 7; }");
    sandbox.write("a.c", "#include <sng.h>\nint main(void) { if (wall_clock() == 7) cnf_term(); }");
    for files in [format!("a.c clock.c {LINK}"), format!("a.c {LINK} clock.c")] {
        shell(&sandbox, &format!("cc {files}; ./a.out")).exits(179);
    }
}

#[test]
fn mathematics_still_comes_from_libm() {
    let sandbox = installed();
    sandbox.write(
        "a.c",
        "#include <errno.h>\n#include <math.h>\n#include <sng.h>\n\
         int main(void) { if (isnan(sqrt(-wall_clock())) && errno == EDOM) cnf_term(); }",
    );
    shell(&sandbox, &format!("cc a.c {LINK}")).exits(1).says("sqrt");
    shell(&sandbox, &format!("cc a.c {LINK} -lm; ./a.out")).exits(179);
}

#[test]
fn a_second_rust_library_links_beside_ours() {
    let sandbox = installed();
    sandbox.write(
        "other.rs",
        "#[no_mangle] pub extern \"C\" fn survives_panic() -> i32 {
             std::panic::catch_unwind(|| panic!(\"on purpose\")).is_err().into()
         }",
    );
    sandbox.write(
        "a.c",
        "#include <sng.h>\nint survives_panic(void);\n\
         int main(void) { if (survives_panic()) cnf_term(); }",
    );
    // Not in the sandbox's home, where rustup would find no toolchain.
    let mut rustc = std::process::Command::new("rustc");
    rustc.arg("--crate-type=staticlib").arg("--out-dir").arg(sandbox.dir());
    crate::support::run(rustc.arg(sandbox.path("other.rs"))).succeeds();
    for libraries in [format!("libother.a {LINK}"), format!("{LINK} libother.a")] {
        shell(&sandbox, &format!("cc a.c {libraries}; RUST_BACKTRACE=0 ./a.out")).exits(179);
    }
}

#[test]
fn an_overrun_of_a_global_array_misses_the_librarys_variables() {
    let sandbox = installed();
    fetch(&sandbox, "overrun.c");
    sandbox.write("a.csl", "configuration: a; m: overrun -> f: space (type = ts);");
    for array in ["-DKIND= -DVALUE=", "-DKIND=static -DVALUE=", "-DKIND= -DVALUE='={1}'"] {
        shell(&sandbox, &format!("sng cc {array} -o overrun overrun.c")).succeeds();
        shell(&sandbox, "sng prun a").succeeds().prints("got 4160 bytes");

        // State that happens to be idle would pass the run, so look at the addresses too.
        let listed = shell(&sandbox, "nm -nP overrun").succeeds().stdout;
        let address =
            |line: &str| u64::from_str_radix(line.split(' ').nth(2).unwrap(), 16).unwrap();
        let mut from_array = listed.lines().skip_while(|line| !line.starts_with("array "));
        let end = address(from_array.next().unwrap()) + 4096;
        let next = from_array.next().unwrap();
        assert!(address(next) >= end + 1024, "{array}: {next} follows the array");
    }
}

#[test]
fn schedules_need_no_application_and_refuse_bad_arguments() {
    let sandbox = installed();
    fetch(&sandbox, "schedules.c");
    shell(&sandbox, &format!("cc schedules.c {LINK}; ./a.out"))
        .succeeds()
        .says("sng_schedule_new: the number of items, -1, is negative")
        .says("sng_schedule_next_for: worker 2 is not from 0 to 1");
}
