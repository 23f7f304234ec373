//! `find_package(sng)`.

use super::{installed, shell};
use crate::support::{Sandbox, has};

fn project(sandbox: &Sandbox, languages: &str, body: &str) {
    let head = format!("cmake_minimum_required(VERSION 3.13)\nproject(app {languages})");
    sandbox.write("CMakeLists.txt", format!("{head}\n{body}\n"));
}

#[test]
fn a_moved_tree_on_the_path_serves_c_cpp_and_fortran() {
    if !["cmake", "c++", "gfortran"].into_iter().all(has) {
        return;
    }
    let sandbox = installed();
    let source = "#include <sng.h>\n#include <stdio.h>\nint main(void) { printf(\"%s %d\\n\", __FILE__, cnf_getP()); }";
    sandbox.write("a.c", source);
    sandbox.write("b.cpp", source);
    sandbox.write("c.f90", "use sng\nprint '(a, i0)', 'c.f90 ', sng_processors()\nend\n");
    let body = "find_package(sng REQUIRED)
        find_package(sng REQUIRED)
        add_executable(a a.c)
        add_executable(b b.cpp)
        add_executable(c c.f90)
        target_link_libraries(a sng::sng)
        target_link_libraries(b sng::sng)
        target_link_libraries(c sng::fortran)";
    project(&sandbox, "C CXX Fortran", body);
    sandbox.write("app.csl", "configuration: app; m: a, b, c (type = slave);");
    let line = r#"mv kit "moved tree"; PATH="$PWD/moved tree/bin:$PATH"
                  cmake -B build; cmake --build build; cp app.csl build; prun build/app --local -n 3"#;
    shell(&sandbox, line).succeeds().prints("a.c 3").prints("b.cpp 3").prints("c.f90 3");
}

#[test]
fn a_release_serves_for_its_own_version_and_earlier_ones() {
    if !has("cmake") {
        return;
    }
    let sandbox = installed();
    let own = concat!(env!("CARGO_PKG_VERSION"), " EXACT");
    let wishes =
        [("0.0.1", 1), (own, 1), ("0.1...99", 1), ("99", 0), ("0.0.1 EXACT", 0), ("0...<0.1", 0)];
    let ask = |(wish, _)| {
        format!("find_package(sng {wish} QUIET)\nmessage(\"{wish}: ${{sng_FOUND}}\")\n")
    };
    project(&sandbox, "NONE", &wishes.map(ask).concat());
    let said = shell(&sandbox, "cmake -B build -Dsng_ROOT=$PWD/kit").succeeds().stderr;
    assert_eq!(said, wishes.map(|(wish, found)| format!("{wish}: {found}\n")).concat());
}
