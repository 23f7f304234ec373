//! What goes with a program.

use sng_stage::limits::{COMPANION_BYTES, COMPANION_FILES};
use sng_stage::{Bundle, Original};

use crate::{Tree, shell};

fn names(bundle: &Bundle) -> String {
    Vec::from_iter(bundle.files().map(|file| file.0.to_str().unwrap())).join(" ")
}

fn pack(tree: &Tree, program: &str) -> Original {
    Original::pack(&tree.path(program), &tree.path(""), &[]).unwrap().0
}

/// What a copy of the program prints, where nothing else of its tree is near.
fn run_copy(tree: &Tree, program: &str, meanwhile: &str) -> String {
    let (original, contents, _) = Original::pack(&tree.path(program), &tree.path(""), &[]).unwrap();
    let elsewhere = Tree::new("");
    let directory = elsewhere.path("").join(original.nesting());
    original.bundle.unpack(&directory, contents).unwrap();
    shell(&tree.path(""), meanwhile);
    let copy = original.copy_in(&directory).unwrap();
    let variable = copy.variable(&[]).map(|it| format!("{}={}", it.0.display(), it.1.display()));
    shell(&elsewhere.path(""), &format!("{} {}", variable.unwrap_or_default(), copy.file.display()))
}

const LIBRARIES: &str = r#"mkdir -p bin lib/deep
    echo 'int deep(void) { return N; }' >deep.c
    echo 'int deep(void); int near(void) { return deep(); }' >near.c
    echo 'int near(void), printf(const char *, ...); int main(void) { printf("%d", near()); }' >main.c
    cc -shared -fPIC -DN=1 -o lib/deep/libdeep.so.1.0 -Wl,-soname,libdeep.so.1 deep.c
    ln -s libdeep.so.1.0 lib/deep/libdeep.so.1
    cc -shared -fPIC -o lib/libnear.so near.c lib/deep/libdeep.so.1 -Wl,-rpath,'$ORIGIN/deep'
    cp lib/libnear.so lib/libunused.so
    link() { cc -o "$@" main.c -Llib -lnear; }"#;

#[test]
fn libraries_are_followed_through_origin_and_through_links() {
    let link = "link bin/main -Wl,-rpath,'${ORIGIN}/../lib'; ln -s bin/main alias";
    let tree = Tree::new(&format!("{LIBRARIES}; {link}"));
    let expected = "main ../lib/deep/libdeep.so.1 ../lib/libnear.so";
    assert_eq!(names(&pack(&tree, "bin/main").bundle), expected);
    assert_eq!(run_copy(&tree, "alias", "rm -r lib"), "1");
}

#[test]
fn a_library_at_a_fixed_path_beside_the_program_is_overridden_or_refused() {
    let tree = Tree::new(&format!(
        "{LIBRARIES}; link new -Wl,--enable-new-dtags,-rpath,$PWD/lib
         link old -Wl,--disable-new-dtags,-rpath,$PWD/lib"
    ));
    let (old, contents, _) = Original::pack(&tree.path("old"), &tree.path(""), &[]).unwrap();
    old.bundle.unpack(&tree.path("copy"), contents).unwrap();
    assert_eq!(old.copy_in(&tree.path("copy")).unwrap().variable(&[]), None);

    let stale = "echo 'int near(void) { return 0; }' | cc -shared -xc -o lib/libnear.so -";
    assert_eq!(run_copy(&tree, "new", stale), "1");
    let refusal = old.copy_in(&tree.path("copy")).unwrap_err().to_string();
    assert!(refusal.contains("lib/libnear.so, which is another version"), "{refusal}");
}

#[test]
fn what_dlopen_may_load_goes_too() {
    let tree = Tree::new(
        r#"mkdir plugins; echo 'int plug;' | cc -shared -xc -o computed.so -
        for copy in plugins/named.so plugins/working.so plugins/other.so; do cp computed.so $copy; done
        echo 'void *dlopen(const char *, int); const char *format = "%s/plugins/named.so";
            int main(void) { return !dlopen("./plugins/working.so", 1); }' | cc -xc -o main - -ldl
        echo 'int main(void) {}' | cc -xc -o plain -"#,
    );
    let (original, _, working) = Original::pack(&tree.path("main"), &tree.path(""), &[]).unwrap();
    assert_eq!(names(&original.bundle), "main computed.so plugins/named.so plugins/working.so");
    assert_eq!(names(&working.unwrap().bundle), "plugins/working.so");
    assert_eq!(names(&pack(&tree, "plain").bundle), "plain");
}

#[test]
fn a_python_script_takes_what_it_imports_and_nothing_else() {
    let tree = Tree::new(
        r#"mkdir -p app/pkg/__pycache__ app/space app/data shared; cd app
        cat >main <<END
#!/usr/bin/env python3
import os, sys, first as one  # import unused
sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "shared"))
from space import (  # (why)
    second,
    third)
def late(): import pkg.inner; import data
from far \\
    import *
END
        echo 'import fast' >first.py; echo 'from . import sibling' >space/second.py
        echo 'import fourth' >pkg/inner.py
        touch unused.py fourth.py fast.cpython-311-x86_64-linux-gnu.so data/big ../shared/far.py \
            space/third.py space/sibling.py space/unused.py pkg/__init__.py pkg/table pkg/__pycache__/x"#,
    );
    assert_eq!(
        names(&pack(&tree, "app/main").bundle),
        "main ../shared/far.py fast.cpython-311-x86_64-linux-gnu.so first.py fourth.py \
         pkg/__init__.py pkg/inner.py pkg/table space/second.py space/sibling.py space/third.py"
    );
}

#[test]
fn a_shell_script_takes_the_code_that_it_names() {
    let tree = Tree::new(
        r#"mkdir bin; cat >bin/job <<'END'
#!/bin/sh
# ./unused.sh
. "$(dirname "$0")/settings"
. $(dirname $0)/more
cat "${0%/*}/data" ./input >./output
"${0%/*}/../helper" && exec python3 w.py
END
        echo '#!/bin/sh' >helper; echo 'import module' >w.py
        touch bin/settings bin/more bin/data input output unused.sh module.py"#,
    );
    let (original, _, working) =
        Original::pack(&tree.path("bin/job"), &tree.path(""), &[]).unwrap();
    assert_eq!(names(&original.bundle), "job ../helper more settings");
    assert_eq!(names(&working.unwrap().bundle), "module.py w.py");
}

#[test]
fn past_the_limits_guesses_go_first_and_then_all_companions() {
    let tree = Tree::new(
        "mkdir pkg; echo 'import pkg; __import__(name)' >main.py; touch pkg/__init__.py plugin.py",
    );
    assert_eq!(names(&pack(&tree, "main.py").bundle), "main.py pkg/__init__.py plugin.py");
    shell(&tree.path("pkg"), &format!("truncate -s {} table", COMPANION_BYTES + 1));
    assert_eq!(names(&pack(&tree, "main.py").bundle), "main.py pkg/__init__.py");
    shell(&tree.path("pkg"), &format!("seq -f %g.py {COMPANION_FILES} | xargs touch"));
    let original = pack(&tree, "main.py");
    assert_eq!((names(&original.bundle).as_str(), original.is_partial), ("main.py", true));
}
