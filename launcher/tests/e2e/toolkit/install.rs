//! `sng install`.

use super::{installed, names_in, shell};
use crate::support::{Sandbox, has};

#[test]
fn the_tree_serves_the_classic_commands_on_its_own() {
    let sandbox = Sandbox::new();
    let line = r#"sng install "it's here" | grep export >profile; PATH=/usr/bin:/bin; . ./profile
                  cd "$SNG_PATH/apps/queens"; make; prun queens --threshold 8"#;
    shell(&sandbox, line).succeeds().prints("92 solutions");
    assert_eq!(
        names_in(sandbox.path("it's here")),
        ["apps", "bin", "include", "lib", "obj", "share"]
    );
}

#[test]
fn each_link_is_its_subcommand_and_none_hides_a_system_tool() {
    let sandbox = installed();
    let names = names_in(sandbox.path("kit/bin"));
    assert!(names.contains(&"prun".into()), "{names:?}");
    for name in names.iter().filter(|name| *name != "sng") {
        assert!(!["cc", "install"].contains(&name.as_str()));
        shell(&sandbox, &format!("kit/bin/{name} --help"))
            .succeeds()
            .prints(&format!("sng {name}"));
    }
}

#[test]
fn installing_again_renews_the_library_and_keeps_edited_examples() {
    let sandbox = installed();
    sandbox.write("kit/obj/libsng.a", "old");
    sandbox.write("kit/apps/queens/worker.c", "mine");
    shell(&sandbox, "kit/bin/sng install kit; nm kit/obj/libsng.a").succeeds().prints("cnf_open");
    assert_eq!(sandbox.read("kit/apps/queens/worker.c"), "mine");
}

#[test]
fn a_file_of_the_users_is_not_replaced_by_a_link() {
    let sandbox = Sandbox::new();
    shell(&sandbox, "mkdir bin; echo mine >bin/conf; sng install .")
        .exits(1)
        .says("bin/conf would be");
    assert_eq!(sandbox.read("bin/conf"), "mine\n");
}

#[test]
fn a_place_that_cannot_be_written_is_named() {
    shell(&Sandbox::new(), ": >file; sng install file").exits(1).says("/file/include");
}

#[test]
fn a_moved_tree_serves_pkg_config() {
    if !has("pkg-config") {
        return;
    }
    let sandbox = installed();
    sandbox.write("a.c", "#include <sng.h>\nint main(void) { return wall_clock() < 1; }");
    let line = "mv kit moved; export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig
                cc a.c $(pkg-config --cflags --libs sng); ./a.out";
    shell(&sandbox, line).succeeds();
}

#[test]
fn a_moved_tree_serves_man_and_the_shells() {
    let sandbox = installed();
    shell(&sandbox, "mv kit moved").succeeds();
    assert!(sandbox.read("moved/share/man/man1/sng-prun.1").contains(r"\-\-batch"));
    assert!(sandbox.read("moved/share/man/man1/sng.1").contains(r"sng\-prun(1)"));
    let complete = |words: &str| {
        let script = format!(
            ". moved/share/bash-completion/completions/sng; COMP_WORDS=({words})
             COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _sng sng ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        shell(&sandbox, &format!("bash -c '{script}'")).succeeds().stdout
    };
    assert_eq!(complete("sng prun --bat"), "--batch\n");
    for internal in ["sng ag", "sng bench pro", "sng tsh --man"] {
        assert_eq!(complete(internal), "\n", "{internal}");
    }
}
