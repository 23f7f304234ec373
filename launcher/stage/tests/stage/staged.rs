//! What `--stage` takes, and what it refuses.

use std::io;
use std::path::PathBuf;

use sng_stage::{Likeness, Parcel, pack_staged, staged_paths};

use crate::{Tree, shell};

pub fn pack(tree: &Tree, directory: &str, named: &[&str]) -> io::Result<Vec<Parcel>> {
    let (directory, named) =
        (tree.path(directory), Vec::from_iter(named.iter().map(PathBuf::from)));
    pack_staged(&directory, &staged_paths(&directory, &named)?)
}

#[test]
fn a_copy_has_the_modes_the_links_and_the_empty_folders() {
    let tree = Tree::new(
        "mkdir -p data/empty data/sub away; echo a >data/a; echo b >away/b; echo c >data/sub/c
         ln -s ../a data/sub/inside; ln -s ../away data/outside; ln -s gone data/dangling
         ln -s $PWD/data/a data/absolute; chmod 751 data/sub/c; chmod 440 data/a
         chmod 700 data/empty; chmod 644 away/b; chmod 755 data data/sub away; touch -d @7 data/a",
    );
    let [Parcel { bundle, contents }] = &pack(&tree, "", &["./data/", "data/a"]).unwrap()[..]
    else {
        panic!("one path lies in the other")
    };
    bundle.unpack(&tree.path("copy"), contents.again()).unwrap();
    assert_eq!(
        shell(
            &tree.path("copy/data"),
            "find * -printf '%p:%y%m%l\\n' | sort; stat -c %Y a; cat */[bc]"
        ),
        "a:f440 absolute:f440 dangling:l777gone empty:d700 outside/b:f644 outside:d755 \
         sub/c:f751 sub/inside:l777../a sub:d755 7 b c"
    );
    let likeness = |directory| bundle.likeness(&tree.path(directory));
    assert_eq!([likeness(""), likeness("copy")], [Likeness::Same, Likeness::Alike]);
    assert!(bundle.is_in(&tree.path("copy")));
    shell(&tree.path("copy"), "echo x >data/sub/c");
    assert!(!bundle.is_in(&tree.path("copy")));
    shell(&tree.path("copy"), "touch data/empty/stale");
    assert_eq!(likeness("copy"), Likeness::Unlike);
}

#[test]
fn a_file_that_changes_is_noticed_unless_it_was_frozen() {
    let tree = Tree::new("echo old >file");
    let Parcel { bundle, contents } = pack(&tree, "", &["file"]).unwrap().remove(0);
    let frozen = contents.freeze().unwrap();
    shell(&tree.path(""), "echo new >file");
    let error = bundle.unpack(&tree.path("copy"), contents).unwrap_err();
    assert_eq!(error.to_string(), "it has changed since the run began");
    assert!(bundle.matches(frozen));
}

#[test]
fn paths_that_cannot_be_the_same_elsewhere_are_refused() {
    let tree = Tree::new(
        "mkdir -p work/loop work/odd away/deep; touch work/file away/file; mkfifo work/odd/pipe
         ln -s .. work/loop/up; ln -s ../away/deep work/link; ln -s work alias",
    );
    let name = |path: &str| pack(&tree, "work", &[path]).map(|it| it[0].bundle.name().to_owned());
    let absolute = |path| tree.path(path).into_os_string().into_string().unwrap();
    assert_eq!(name(&absolute("alias/file")).unwrap(), PathBuf::from("file"));
    assert_eq!(name("loop/../../away/file").unwrap(), PathBuf::from("../away/file"));
    for (path, cause) in [
        ("absent", "cannot stage absent: No such file"),
        (&absolute("away/file"), "it lies outside"),
        ("link/../file", "its `..` follows a symbolic link"),
        ("odd", "odd/pipe: it is neither a file nor a folder"),
        ("loop", "in a circle"),
    ] {
        let refusal = name(path).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
