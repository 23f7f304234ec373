//! The headers in every dialect, and the short forms of the file calls.

use std::collections::BTreeSet;

use super::{fetch, installed, shell};
use crate::support::Sandbox;

const STRICT: &str = "-pedantic -Wall -Wextra -Werror";

const BOTH_FORMS: &str = r#"
int main(void) {
    char line[40] = "abc", *next = line;
    int id = 1;
    cnf_fgets(id++, line);
    cnf_fgets(id++, next, 7);
    cnf_fputs(id++, next);
    cnf_fputs(id++, line, 2);
    cnf_fputc(id++, line);
    cnf_fputc(id++, next++);
    cnf_fputc(id++, *next++);
    cnf_fputc(id++, next);
    cnf_fputc(-id, 'z');
    return 0;
}
"#;

const BOTH_FORMS_SEEN: &str = "fgets 1 abc 40\nfgets 2 abc 7\nfputs 3 abc\nfputs 4 ab\n\
                               fputc 5 a\nfputc 6 a\nfputc 7 b\nfputc 8 c\nfputc -9 z\n";

/// Builds `source` against stand-ins that print their arguments, and returns what it prints.
#[track_caller]
fn spy_on(sandbox: &Sandbox, compiler: &str, source: &str) -> String {
    if !sandbox.path("spy.o").exists() {
        fetch(sandbox, "spy.c");
        shell(sandbox, "cc -c spy.c").succeeds();
    }
    sandbox.write("a.c", source);
    shell(sandbox, &format!("{compiler} -c a.c; cc a.o spy.o; ./a.out")).succeeds().stdout
}

#[test]
fn the_header_declares_exactly_what_the_libraries_export() {
    let sandbox = installed();
    let header = shell(&sandbox, "cc -E -P -DSNG_PLAIN_CALLS kit/include/sng.h").succeeds().stdout;
    let declared: BTreeSet<_> = header
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| {
            word.starts_with("cnf_") || word.starts_with("sng_") || *word == "wall_clock"
        })
        .filter(|word| *word != "sng_schedule") // A type.
        .collect();
    for library in ["-g kit/obj/libsng.a", "-D kit/lib/libsng.so"] {
        let listed = shell(&sandbox, &format!("nm -PA --defined-only {library}")).succeeds().stdout;
        let exported = listed.lines().map(|line| line.split(' ').nth(1).unwrap()).collect();
        let differ: Vec<_> = declared.symmetric_difference(&exported).collect();
        assert!(differ.is_empty(), "in only one of sng.h and {library}: {differ:?}");
    }
}

#[test]
fn both_headers_suit_every_dialect_and_the_programs_macros() {
    let sandbox = installed();
    let source = "#define N 10\n#define len 20\n#define id 1\n#define array 2\n#define TRUE (1)\n\
                  #include <synergy.h>\n#include <sng.h>\n#include <sng.h>\n\
                  struct point { double x; } points[N];\n\
                  int f(char *text) { return cnf_tsget(id, text, points, 0) + cnf_open(\"a\", 0)\n\
                  + cnf_x_write(id, &points, len, SNG_XDR_DOUBLE) + getpid() + NORMAL_EXIT; }\n";
    sandbox.write("a.c", source);
    for dialect in ["c89", "c99", "c11", "gnu17", "c2x", "c++98", "c++20"] {
        let language = if dialect.contains('+') { "c++" } else { "c" };
        let flags = format!("-x {language} -std={dialect} {STRICT} -fsyntax-only a.c");
        shell(&sandbox, &format!("cc -I kit/include {flags}; sng cc {flags}")).succeeds();
    }
}

#[test]
fn the_short_forms_work_through_the_header() {
    let sandbox = installed();
    let source = format!("#include <sng.h>\n{BOTH_FORMS}");
    for compiler in ["cc -std=c89", "cc -std=c2x -O2", "c++ -x c++", "sng cc"] {
        let compiler = format!("{compiler} {STRICT} -I kit/include");
        assert_eq!(spy_on(&sandbox, &compiler, &source), BOTH_FORMS_SEEN, "{compiler}");
    }
}

#[test]
fn the_short_forms_work_undeclared_or_declared_the_old_way() {
    let sandbox = Sandbox::new();
    let old = "int cnf_fgets(), cnf_fputs(); extern int cnf_fputc( );";
    for head in ["", "#include <synergy.h>", old, &format!("#include <sng.h>\n{old}")] {
        let source = format!("{head}\n{BOTH_FORMS}");
        assert_eq!(spy_on(&sandbox, "sng cc", &source), BOTH_FORMS_SEEN, "{head}");
    }
}

#[test]
fn a_buffer_of_unknown_size_is_a_compile_error() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "int f(char line[80]) { return cnf_fgets(1, line); }\n");
    shell(&sandbox, "sng cc -c a.c").exits(1).says("write cnf_fgets(id, buffer, size)");
}

#[test]
fn a_program_may_bring_its_own_prototypes() {
    let sandbox = Sandbox::new();
    let prototypes = "int cnf_fgets(int, char *, int), cnf_fputs(int id, char *text, int size);\n\
                      int cnf_fputc (\n\tint id, int c);\nchar *cnf_getarg(int i);\n\
                      static long wall_clock(void) { return 0; }\n";
    shell(&sandbox, "mkdir own; echo '# include <calls.h>' >outer.h").succeeds();
    sandbox.write("own/calls.h", prototypes);
    for head in [prototypes, "#include \"outer.h\""] {
        let source = format!("{head}\nint main() {{ cnf_fputc(1, 'x'); return wall_clock(); }}");
        assert_eq!(spy_on(&sandbox, "sng cc -Werror -Iown", &source), "fputc 1 x\n");
    }
}

#[test]
fn getarg_returns_a_whole_pointer_however_it_is_declared() {
    let sandbox = Sandbox::new();
    for head in ["", "char *cnf_getarg();", "int cnf_getarg();"] {
        let source = format!("{head}\nmain() {{ puts(cnf_getarg(1)); return 0; }}");
        assert_eq!(spy_on(&sandbox, "sng cc", &source), "other\n", "{head}");
    }
}
