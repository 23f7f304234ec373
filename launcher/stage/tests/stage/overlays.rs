//! What modules see in an overlay, and where their outputs go.

use sng_stage::Overlay;

use crate::staged::pack;
use crate::{Tree, shell};

const LISTING: &str = "grep -r . . | sed 's/sng-[^:]*/sng-X/' | sort";

/// An overlay of the host's `work`, with the console's `in`, `sub/in` and `../up`.
fn overlay(host: &Tree) -> Overlay {
    let console = Tree::new(
        "mkdir -p work/sub work/all; for f in work/in work/sub/in work/all/in up; do echo new >$f; done",
    );
    let parcels = pack(&console, "work", &["in", "sub/in", "all", "../up"]).unwrap();
    let (bundles, mut contents) =
        (Vec::from_iter(parcels.iter().map(|it| &it.bundle)), parcels.iter());
    Overlay::new(&host.path("work"), &bundles, &[], |bundle, directory| {
        bundle.unpack(directory, contents.next().unwrap().contents.again())
    })
    .unwrap()
}

fn host() -> Tree {
    Tree::new(
        "mkdir -p work/sub work/all
         for f in work/in work/own work/sub/own work/all/own near; do echo old >$f; done",
    )
}

#[test]
fn staged_files_hide_the_hosts_and_all_else_shows_through() {
    let host = host();
    let before = shell(&host.path(""), LISTING);
    let mut overlay = overlay(&host);
    let seen = shell(overlay.directory(), "cat in sub/in ../up own sub/own ../near; ls -A all");
    assert_eq!(seen, "new new new old old old in");
    assert_eq!(overlay.clear(), [""; 0]);
    assert_eq!(shell(&host.path(""), LISTING), before);
    assert_eq!(shell(&host.path("work"), "ls -A"), "all in own sub");
}

#[test]
fn outputs_move_out_and_overwrite_only_what_their_writer_saw() {
    let host = host();
    let mut overlay = overlay(&host);
    shell(
        overlay.directory(),
        "mkdir -p made/empty; for f in out made/out ../out in sub/in t; do echo run >$f; done
         mv t own; echo more >>sub/own",
    );
    let warnings = overlay.clear();
    assert!(warnings[0].contains("work/in is not overwritten"), "{warnings:?}");
    assert_eq!(
        shell(&host.path(""), &format!("{LISTING}; ls work/made")),
        "./near:old ./out:run ./work/all/own:old ./work/in.sng-X:run ./work/in:old \
         ./work/made/out:run ./work/out:run ./work/own.sng-X:old ./work/own:run \
         ./work/sub/in:run ./work/sub/own:more ./work/sub/own:old empty out"
    );
}

#[test]
fn neither_a_backup_nor_another_runs_output_is_lost() {
    let host = host();
    let (mut one, mut other) = (overlay(&host), overlay(&host));
    shell(one.directory(), "echo one >out; mv own backup; echo one >own");
    shell(other.directory(), "echo other >out");
    assert_eq!([one.clear().len(), other.clear().len()], [2, 1]);
    let kept = shell(&host.path("work"), "cat backup own.sng-* out out.sng-*");
    assert_eq!(kept, "old one one other");
}

#[test]
fn a_file_that_was_saved_outside_the_overlay_is_kept() {
    let host = host();
    shell(&host.path("work"), "mkdir saved");
    let mut overlay = overlay(&host);
    shell(overlay.directory(), "mv own saved/; echo run >own");
    assert!(overlay.clear()[0].contains("work/own is replaced"));
    assert_eq!(shell(&host.path("work"), "cat own own.sng-*"), "run old");
}

#[test]
fn one_file_of_the_hosts_that_is_moved_over_another_is_noticed() {
    let host = host();
    shell(&host.path("work"), "echo a >a; echo b >b");
    let mut overlay = overlay(&host);
    shell(overlay.directory(), "touch -h -r b a; mv a b");
    assert!(overlay.clear()[0].contains("work/b is not overwritten"));
    assert_eq!(shell(&host.path("work"), "cat b b.sng-*"), "b a");
}

#[test]
fn a_link_that_was_taken_for_the_file_is_named() {
    for script in ["rm own", "cp -a own backup", "rm own; mkdir own", "mv own ../away"] {
        let host = host();
        let mut overlay = overlay(&host);
        shell(overlay.directory(), script);
        let warnings = overlay.clear().concat();
        assert!(warnings.contains("work/own was not removed, moved or"), "{script}: {warnings}");
    }
}

#[test]
fn links_to_outputs_and_read_only_folders_arrive_whole() {
    let host = host();
    let mut overlay = overlay(&host);
    let script = "mkdir made; echo run >made/out; chmod 555 made; ln -s $(pwd -P)/made/out latest";
    shell(overlay.directory(), script);
    assert_eq!(overlay.clear(), [""; 0]);
    assert_eq!(shell(&host.path("work"), "cat latest; stat -c %a made; chmod 755 made"), "run 555");
}

#[test]
fn the_next_run_clears_an_overlay_whose_maker_was_killed() {
    let host = host();
    let first = overlay(&host);
    shell(first.directory(), "echo saved >out");
    // A copy has the same record, and nobody holds its lock.
    shell(&host.path("work"), "top=$(echo .sng-stage-*); cp -a $top ${top}copy");
    shell(first.directory(), "rm out");
    drop((overlay(&host), first));
    assert_eq!(shell(&host.path("work"), "cat out; ls -A"), "saved all in out own sub");
}
