//! `sng cc` as a stand-in for `cc`.

use std::fs;

use super::{OLD_PROGRAM, names_in, shell};
use crate::support::{Sandbox, run, start};

fn with_old_program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("old.c", OLD_PROGRAM);
    sandbox
}

#[test]
fn builds_an_untouched_makefile_whatever_sng_path_holds() {
    let sandbox = with_old_program();
    sandbox.write("shared.h", "#include <synergy.h>\nint table[10];\n");
    sandbox.write("one.c", "#include \"shared.h\"\n");
    sandbox.write("two.c", "#include \"shared.h\"\n");
    sandbox.write(
        "Makefile",
        "CC = cc\nCFLAGS = -I$(SNG_PATH)/include\nOBJS = old.o one.o two.o\nall: $(OBJS)\n\
         \t$(CC) -o first $(OBJS) -L$(SNG_PATH)/obj -lsng -lm\n\
         \t$(CC) -o second $(OBJS) $(SNG_PATH)/obj/libsng.a\n",
    );
    shell(&sandbox, "mkdir -p stale/obj stale/include");
    sandbox.write("stale/obj/libsng.a", "not a library");
    sandbox.write("stale/include/synergy.h", "#error stale\n");

    for make in ["make -B CC='sng cc'", "SNG_PATH=stale CC='sng cc' make -Be"] {
        shell(&sandbox, make).succeeds();
        for program in ["./first", "./second"] {
            shell(&sandbox, program).exits(179).prints("twice is 42");
        }
    }
}

#[test]
fn modes_that_do_not_link_are_quiet() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#include <sng.h>\nint code = OPEN_ER;\n");
    sandbox.write("b.cpp", "#include <sng.h>\n");
    sandbox.write("c.S", "#define NOTHING\n");
    let line = "sng cc -c a.c; sng cc -S a.c; sng cc -fsyntax-only a.c; sng cc -Werror -c b.cpp
                sng cc -c c.S; sng cc -MM a.c; sng cc -E - <a.c; ls a.o a.s b.o c.o";
    let done = shell(&sandbox, line).succeeds().prints("-102").prints("a.o: a.c");
    assert_eq!(done.stderr, "");
    assert!(!sandbox.path("a.out").exists());
}

#[test]
fn answers_as_the_compiler_does() {
    let sandbox = Sandbox::new();
    for args in ["--version", "-dumpversion", "-v", "", "-o x", "missing.c"] {
        let [ours, theirs] = ["sng cc", "cc"].map(|cc| shell(&sandbox, &format!("{cc} {args}")));
        assert_eq!(
            (ours.status, ours.stdout, ours.stderr),
            (theirs.status, theirs.stdout, theirs.stderr)
        );
    }
}

#[test]
fn the_users_flags_win() {
    let sandbox = with_old_program();
    sandbox.write("c99.c", "typedef char is_c99[__STDC_VERSION__ == 199901L ? 1 : -1];\n");
    shell(&sandbox, "sng cc -std=c99 -c c99.c").succeeds();

    sandbox.write("calls.c", "int f(void) { return cnf_getP(); }\n");
    assert_eq!(shell(&sandbox, "sng cc -c calls.c").succeeds().stderr, "");
    shell(&sandbox, "sng cc -Wall -c calls.c").succeeds().says("cnf_getP");
    for flags in ["-Wall -Werror", "-pedantic-errors", "-Werror=implicit-function-declaration"] {
        shell(&sandbox, &format!("sng cc {flags} -c calls.c")).exits(1).says("cnf_getP");
    }
}

#[test]
fn many_can_start_at_once_in_a_home_with_spaces() {
    let sandbox = with_old_program();
    let compile = |n| {
        let mut command = sandbox.sng(&["cc", "old.c", "-o", &format!("program {n}")]);
        start(command.env("HOME", sandbox.path("my 'home'")))
    };
    for (n, compiler) in (0..6).map(compile).collect::<Vec<_>>().into_iter().enumerate() {
        compiler.finish().succeeds();
        run(&mut sandbox.command(sandbox.path(&format!("program {n}")))).exits(179);
    }
}

#[test]
fn mends_a_damaged_cache_and_works_without_one() {
    let sandbox = with_old_program();
    let line = "sng cc old.c; cd .cache/synergy/*; : >obj/libsng.a; rm include/*; cd; sng cc old.c";
    shell(&sandbox, line).succeeds();

    fs::create_dir(sandbox.path("tmp")).unwrap();
    shell(&sandbox, "HOME=$PWD/old.c TMPDIR=$PWD/tmp sng cc -o new old.c; ./new").exits(179);
    assert_eq!(names_in(sandbox.path("tmp")), [""; 0]);
}

#[test]
fn explains_a_missing_or_circular_compiler() {
    let sandbox = with_old_program();
    shell(&sandbox, "SNG_CC=./absent sng cc old.c").exits(1).says("C compiler `./absent`");
    shell(&sandbox, "SNG_CC='sng cc' sng cc old.c").exits(1).says("runs itself");
}
