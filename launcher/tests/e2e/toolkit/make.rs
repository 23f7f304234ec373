//! `sng make`, on folders in the style of the original's samples.

use std::fs;

use super::{OLD_PROGRAM, names_in, shell};
use crate::support::Sandbox;

const WORKER: &str = r#"
double sqrt();
main() {
    char name[128];
    double x;
    strcpy(name, "*");
    cnf_tsget(cnf_open("tasks", 0), name, &x, 0);
    x = sqrt(x);
    cnf_tsput(cnf_open("results", 0), name, &x, sizeof x);
    cnf_term();
}
"#;

const MASTER: &str = r#"
main() {
    char name[128];
    double x = 1764;
    cnf_tsput(cnf_open("tasks", 0), "x", &x, sizeof x);
    strcpy(name, "x");
    cnf_tsget(cnf_open("results", 0), name, &x, 0);
    printf("the root is %g\n", x);
    cnf_term();
}
"#;

const PRUN: &str = "sng prun --local -n 1 --master ./master --worker ./worker";

/// The start of a file of this ELF type for a 32-bit SPARC.
fn sparc(kind: u8) -> Vec<u8> {
    [&b"\x7fELF\x01\x02\x01"[..], &[0; 10], &[kind, 0, 2, 0, 0, 0, 1], &[0; 28]].concat()
}

fn folder(makefile: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("old.c", OLD_PROGRAM);
    sandbox.write("master.c", MASTER);
    sandbox.write("worker.c", WORKER);
    sandbox.write("Makefile", makefile);
    shell(&sandbox, "touch -d 1995-01-01 *.c").succeeds();
    sandbox
}

#[track_caller]
fn assert_built(sandbox: &Sandbox, programs: &str) {
    for program in programs.split(' ') {
        shell(sandbox, &format!("./{program}")).exits(179).prints("twice is 42");
    }
}

#[test]
fn literal_compilers_fixed_paths_and_a_missing_libm_need_no_edit() {
    let sandbox = folder(
        "all: master worker\n\tcp master worker $(HOME)/bin\n\
         master: master.c obj/libsng.a $(SNG_PATH)/obj/libsng.a /no/such/include/synergy.h\n\
         \tcc -I../../include -o master master.c -Lobj -L/no/such/obj -lsng\n\
         worker: worker.o ../../no/obj/libsng.a -lsng\n\tgcc -o worker worker.o ../../no/obj/libsng.a\n",
    );
    shell(&sandbox, "mkdir obj; echo old >obj/libsng.a; sng make -n; test ! -e bin").succeeds();
    shell(&sandbox, "sng make").succeeds().says("which the Makefile expects");
    assert_eq!(names_in(sandbox.path("bin")), ["master", "worker"]);
    shell(&sandbox, PRUN).succeeds().prints("the root is 42");
    assert_eq!(shell(&sandbox, "sng make -q master worker").succeeds().stderr, "");
}

#[test]
fn a_shared_library_may_come_before_the_source_that_needs_it() {
    let sandbox = folder("a: a.c\n\tcc -L. -lsix -o a a.c\n");
    sandbox.write("six.c", "int six(void) { return 6; }");
    sandbox.write("a.c", "main() { return six(); }");
    shell(&sandbox, "cc -shared -fPIC -o libsix.so six.c; sng make; LD_LIBRARY_PATH=. ./a")
        .exits(6);
}

#[test]
fn what_was_built_for_another_machine_is_built_again_and_nothing_else_is_touched() {
    let sandbox = folder(
        "all: master worker sourceless table\n\
         master: master.o\n\tcc -o $@ $? -lsng\n\
         table: master.c\n\techo made >table\n",
    );
    for (name, kind) in
        [("master", 2), ("worker", 2), ("sourceless", 2), ("master.o", 1), ("worker.o", 1)]
    {
        sandbox.write(name, sparc(kind));
    }
    sandbox.write("table", "edited");
    shell(&sandbox, "chmod +x master worker; touch master worker; make -q").succeeds();
    shell(&sandbox, PRUN).exits(4).says("is built for sparc").says("rebuild it with `sng make`");

    shell(&sandbox, "sng make -n")
        .succeeds()
        .prints("-o master")
        .says("out of date: master master.o");
    assert_eq!(fs::read(sandbox.path("master")).unwrap(), sparc(2));
    shell(&sandbox, "sng make -j2").succeeds();
    shell(&sandbox, PRUN).succeeds().prints("the root is 42");
    assert_eq!(fs::read(sandbox.path("sourceless")).unwrap(), sparc(2));
    assert_eq!(sandbox.read("table"), "edited");
}

#[test]
fn a_failed_build_loses_no_old_program() {
    let sandbox = folder("lost: lost.o\n\tcc -o lost lost.o\n");
    sandbox.write("lost.o", sparc(1));
    for kind in [2, 2, 3] {
        sandbox.write("lost", sparc(kind));
        shell(&sandbox, "sng make").exits(2).says("their copies are in");
    }
    assert_eq!(names_in(sandbox.path(".sng-old")), ["lost", "lost.1", "lost.o"]);
    assert_eq!(fs::read(sandbox.path(".sng-old/lost")).unwrap(), sparc(2));
}

#[test]
fn a_forced_object_of_this_machine_is_copied_too() {
    let sandbox = folder("prog: u.o\n\tcc -o prog u.o\nu.o: u.c\n\trm -f u.o; cc -c u.c\n");
    sandbox.write("u.c", "#include \"lost.h\"\n");
    sandbox.write("prog", sparc(2));
    shell(&sandbox, "touch lost.h; cc -c u.c; cp u.o before; rm lost.h; sng make").exits(2);
    shell(&sandbox, "test ! -e u.o; cmp before .sng-old/u.o").succeeds();
}

#[test]
fn whatever_is_made_from_an_old_file_is_copied_with_its_mode_and_time() {
    let sandbox = folder(
        "all: last a.sum x.one later\n\t+echo ran >>log\n\
         results: WORD = new\nresults: old\n\techo $(WORD) >$@\n\
         edited\\ h:: results\n\techo new >'$@'\n\
         last: edited\\ h\n\techo new >$@\n\
         %.mid: last\n\techo new >$@\n%.sum: %.mid\n\tcp $< $@\n\
         %.one %.two: old\n\techo new | tee $*.one >$*.two\n\
         later: | old\n\techo new >$@\n",
    );
    sandbox.write("old", sparc(2));
    let made = ["a.sum", "edited h", "last", "results", "x.one", "x.two"];
    for name in made.iter().chain(&["later"]) {
        sandbox.write(name, "precious");
    }
    let line = "chmod 700 old; chmod 640 results; touch -d @1000000000 *; sng make -s; cd .sng-old
                stat -c %a .; stat -c '%a %Y' old results";
    shell(&sandbox, line).succeeds().prints("700\n700 1000000000\n640 1000000000\n");
    for name in made {
        assert_eq!(sandbox.read(name), "new\n");
        assert_eq!(sandbox.read(&format!(".sng-old/{name}")), "precious");
    }
    assert_eq!(names_in(sandbox.path(".sng-old")).len(), made.len() + 1);
    assert_eq!(sandbox.read("log"), "ran\n");
}

#[test]
fn an_implicit_rule_finds_its_source_among_the_newer_prerequisites() {
    for (rule, place) in [
        (".c.o:\n\tcc -c $?", "m.c"),
        ("COMPILE = cc -c $(?)\n%.o: %.c\n\t$(COMPILE)", "m.c"),
        ("VPATH = src\n%.o: %.c\n\tcc -c $?", "src/m.c"),
        ("%.c: %.in\n\tcp $? $@\n%.o: %.c\n\tcc -c $?", "m.in"),
    ] {
        let sandbox = folder(&format!("m: m.o\n\tcc -o m m.o\n{rule}\n"));
        sandbox.write("m.o", sparc(1));
        let line = format!("mkdir src; mv old.c {place}; sng make; sng make -q");
        assert!(!shell(&sandbox, &line).succeeds().stdout.contains("/dev/null"));
        assert_built(&sandbox, "m");
    }
}

#[test]
fn a_makefile_may_come_from_a_pipe() {
    let sandbox = folder("all: old\n");
    for line in [
        "bash -c 'sng make -f <(cat rules)'",
        "bash -c 'sng make --file=<(cat rules)'",
        "cat rules | sng make -j -sf -",
        "cat rules | sng make -f-",
        "sng make --makefile /dev/stdin <rules",
        "mkfifo fifo; cat rules >fifo & cd /; sng make -f fifo -C \"$OLDPWD\"",
    ] {
        sandbox.write("old", sparc(2));
        shell(&sandbox, &format!("test -e rules || mv Makefile rules; {line}")).succeeds();
        assert_built(&sandbox, "old");
    }
    shell(&sandbox, "sng make -f - </dev/zero").exits(1).says("at most 64 MiB");
}

#[test]
fn every_kind_of_old_file_is_known_wherever_its_rule_puts_it() {
    let sandbox = folder(
        "HERE := $(firstword $(MAKEFILE_LIST))\n\
         all: sunos original $(HOME)/bin/far archived\n\ttest $(HERE) = Makefile\n\
         sunos original $(HOME)/bin/far:\n\tcc -o $@ old.c\n\
         archived: libold.a\n\tcc -o $@ libold.a\n\
         libold.a: old.c\n\tcc -c old.c; ar r $@ old.o\n",
    );
    sandbox.write("sunos", [&[0x81, 3, 1, 0x0b][..], &[0; 60]].concat());
    sandbox.write("old.o", sparc(1));
    sandbox.write("a.c", "#include <stdlib.h>\nint main(void) { return !getenv(\"CNF_MODULE\"); }");
    let line = "cc -s -o original a.c; mkdir bin; cp sunos bin/far; ar rS libold.a old.o
                touch archived; make -q sunos original archived; sng make";
    shell(&sandbox, line).succeeds();
    assert_built(&sandbox, "sunos original bin/far archived");
    shell(&sandbox, "sng make -q sunos original archived").succeeds();
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_32_bit_program_is_refused_with_advice_and_then_built_again() {
    let sandbox = folder("all: master worker\n");
    sandbox.write("a.c", "void _start(void) {}");
    sandbox.write("b.c", "const char *name = \"CNF_MODULE\"; void _start(void) {}");
    let line = "cc -m32 -nostdlib -pie -Wl,-dynamic-linker,/no/loader -o master a.c
                cc -m32 -nostdlib -static -o worker b.c; cc -m32 -c -o worker.o a.c";
    shell(&sandbox, line).succeeds();
    let refused =
        shell(&sandbox, PRUN).exits(4).says("has no /no/loader; rebuild it with `sng make`");
    refused.says("worker is a 32-bit program with the original library; rebuild it");
    shell(&sandbox, &format!("sng make; {PRUN}")).succeeds().prints("the root is 42");
}

#[test]
fn each_recursive_make_rebuilds_its_own_files() {
    let sandbox = folder("all: old\n\tcd a; make\n\t$(MAKE) -C b -f other.mk\n");
    shell(&sandbox, "for d in a b; do mkdir $d; cp -p old.c $d; done").succeeds();
    sandbox.write("a/makefile", "old: old.c\n\tgcc -o old old.c -L../../obj -lsng\n");
    sandbox.write("b/other.mk", "all: old\n");
    for name in ["old", "a/old", "b/old"] {
        sandbox.write(name, sparc(2));
    }
    shell(&sandbox, "sng make").succeeds();
    assert_built(&sandbox, "old a/old b/old");
}

#[test]
fn a_makefiles_own_compiler_and_path_lead_to_the_library_too() {
    let sandbox = folder("");
    sandbox.write("gcc-12", "#!/bin/sh\necho wrapper >&2; exec gcc \"$@\"\n");
    shell(&sandbox, "mkdir tools; install gcc-12 tools").succeeds();
    for (settings, says) in [
        ("CC = gcc", ""),
        ("CC = sng cc", ""),
        ("CC = /usr/bin/cc -O", ""),
        ("CC = $(CURDIR)/tools/gcc-12", "wrapper"),
        ("CC = /opt/SUNWspro/bin/cc", "there is no /opt/SUNWspro/bin/cc here"),
        ("PATH = /bin:/usr/bin", ""),
    ] {
        sandbox.write("Makefile", format!("{settings}\nold: old.c\n\t$(CC) -o old old.c\n"));
        shell(&sandbox, "rm -f old; sng make").succeeds().says(says);
        assert_built(&sandbox, "old");
    }
}

#[test]
fn a_shim_never_runs_itself() {
    let sandbox = folder("old: old.c\n\tcc -o old old.c\nnested:\n\tsng make -B old\n");
    // As ccache does, this looks for the next compiler of its name.
    sandbox.write("cc", "#!/bin/bash\nPATH=${PATH/$HOME\\/tools:} exec cc \"$@\"\n");
    let line = "mkdir tools links; install cc tools; ln -s $(command -v sng) links/make
                PATH=$HOME/links:$HOME/tools:$PATH SNG_CC=cc sng make nested";
    shell(&sandbox, line).succeeds();
    assert_built(&sandbox, "old");
    shell(&sandbox, "SNG_CC='sng cc' sng make -B").exits(2).says("runs itself");
}

#[test]
fn an_old_generator_of_an_included_file_does_not_restart_make_for_ever() {
    let sandbox = folder("include rules\nrules: tool\n\techo 'all: old' >rules\ntool:\n\t@:\n");
    sandbox.write("tool", sparc(2));
    shell(&sandbox, "sng make all").succeeds();
    assert_built(&sandbox, "old");
}

#[test]
fn it_answers_as_make_does_and_runs_each_recipe_once() {
    let sandbox = folder("once:\n\t+echo ran >>log\nfails:\n\tfalse\nasks:\n\t@cat\n");
    for args in
        ["--version", "fails", "-k absent fails", "-f absent", "--no-such-flag", "asks <old.c"]
    {
        let [ours, theirs] =
            ["sng make", "make"].map(|it| shell(&sandbox, &format!("{it} {args}")));
        assert_eq!(
            (ours.status, ours.stdout, ours.stderr),
            (theirs.status, theirs.stdout, theirs.stderr)
        );
    }
    shell(&sandbox, "sng make -k -j2 once; echo 'x: ; @echo piped' | sng make -f -")
        .succeeds()
        .prints("piped");
    assert_eq!(sandbox.read("log"), "ran\n");
    shell(&sandbox, "PATH=$PATH:$HOME/bin sng make -s old; sng make -t old").succeeds();
    assert!(!sandbox.path("bin").exists() && !sandbox.path(".sng-query").exists());
    shell(&sandbox, "PATH=$(dirname $(command -v sng)) sng make").exits(1).says("install GNU make");
}

#[test]
fn with_no_cache_it_builds_and_leaves_nothing() {
    let sandbox = folder("all: old\n");
    sandbox.write("old", sparc(2));
    shell(&sandbox, "mkdir 't m p'; HOME=/dev/null TMPDIR=\"$PWD/t m p\" sng make").succeeds();
    assert_built(&sandbox, "old");
    assert_eq!(names_in(sandbox.path("t m p")), [""; 0]);
}
