//! What hosts are sent, and what they cannot run.

use std::fs;

use super::lab::Lab;
use super::launch::answers;
use crate::running::fixture::{SUM, farm, script};
use crate::support::{Sandbox, run, wait_until};

/// Each cached program, with what would change if it were sent again.
const CACHED: &str = "find .cache/sng -type f ! -name .used -printf '%f %i %C@\\n' | sort";

fn names(listing: &str) -> Vec<&str> {
    listing.lines().map(|line| line.split(' ').next().unwrap()).collect()
}

#[test]
fn what_a_host_lacks_is_sent_once_and_mended_if_damaged() {
    let Some(lab) = Lab::bare(1, &[], farm()) else { return };
    lab.run("sng prun app").succeeds().prints(SUM);
    let first = lab.user("node1", CACHED);
    assert_eq!(names(&first), ["sng", "squarer"]);
    assert_eq!(lab.user("node1", "stat -c %a .cache/sng"), "700\n");
    lab.run("sng prun app").succeeds().prints(SUM);
    assert_eq!(lab.user("node1", CACHED), first);

    let damage =
        "chmod u+w */s*; truncate -s 9 */sng; printf x | dd conv=notrunc of=$(ls */squarer)";
    lab.user("node1", &format!("cd .cache/sng; {damage}"));
    lab.run("sng prun app").succeeds().prints(SUM);
}

#[test]
fn a_stale_copy_never_runs_unless_exec_loc_asks_for_it() {
    let Some(lab) = Lab::up(2, &[], Sandbox::new()) else { return };
    let build = |text: &str| script(&lab.bench, "job", &format!("echo {text}:${{0%/*/job}}"));
    build("old");
    lab.copy("job", "node1", ".");
    build("new");
    lab.copy("job", "node2", ".");
    lab.deliver();
    lab.csl("m: job (type = slave);");
    assert_eq!(answers(lab.run("sng prun app")), "new:/home new:/home/tester/.cache/sng");
    lab.csl("m: job (exec_loc = node1::/home/tester);");
    assert_eq!(answers(lab.run("sng prun app")), "old:/home");
    lab.csl("m: job (exec_loc = gone::/opt);");
    let finished = lab.run("sng prun app").says("/opt/job cannot be run, so /home/tester/.cache");
    assert_eq!(answers(finished), "new:/home/tester/.cache/sng");
    lab.csl("m: job (exec_loc = node1::/);");
    assert_eq!(answers(lab.run("rm job; sng prun app")), "old:/home");
    lab.csl("m: absent (exec_loc = node2::/);");
    lab.run("sng prun app").exits(4).says("on node2, cannot run the program absent");
}

#[test]
fn the_cache_is_kept_to_its_size() {
    let Some(lab) = Lab::up(1, &[], Sandbox::new()) else { return };
    let sng = fs::metadata(crate::support::SNG).unwrap().len();
    for name in ["first", "second", "third"] {
        script(&lab.bench, name, &format!("#{}", name.repeat(100_000 / name.len())));
        lab.deliver();
        lab.csl(&format!("m: {name} (type = slave);"));
        lab.run(&format!("SNG_CACHE_SIZE={} sng prun app", sng + 250_000)).succeeds();
    }
    assert_eq!(names(&lab.user("node1", CACHED)), ["second", "sng", "third"]);
}

#[test]
fn hosts_that_share_a_cache_fill_it_together() {
    let Some(lab) = Lab::bare(3, &[], farm()) else { return };
    // One directory of the fixture's is seen by all hosts.
    lab.root("console", "install -d -o tester /run/cluster/shared");
    lab.run("SNG_CACHE=/run/cluster/shared sng prun app").succeeds().prints(SUM);
    assert_eq!(lab.user("node2", "ls -A /run/cluster/shared/* | grep -c '^s\\|part'"), "2\n");
}

#[test]
fn any_directory_with_room_serves_and_otherwise_each_is_named() {
    let Some(lab) = Lab::bare(1, &[], farm()) else { return };
    let mount = |options: &str, place: &str| {
        lab.root("node1", &format!("mkdir -p {place}; mount -t tmpfs -o {options} none {place}"))
    };
    mount("size=1m", "/home/tester/.cache");
    mount("noexec", "/tmp");
    mount("ro", "/var/tmp");
    mount("rw", "/dev/shm");
    lab.run("sng prun app").succeeds().prints(SUM);
    lab.user("node1", "cd /dev/shm/sng-cache-tester; test -x */sng; test -x */squarer");
    assert_eq!(lab.user("node1", CACHED), "");

    lab.root("node1", "chown root /dev/shm/sng-cache-tester; chmod 777 /dev/shm/sng-cache-tester");
    lab.run("sng prun app")
        .exits(4)
        .says(
            "node1: cannot copy sng: no directory will do (/home/tester/.cache/sng: No space left",
        )
        .says("/tmp/sng-cache-tester: programs cannot be run there")
        .says("/var/tmp/sng-cache-tester: it cannot be written")
        .says("/dev/shm/sng-cache-tester: it is not a directory of yours")
        .says("set SNG_CACHE to a directory with room");
}

#[test]
fn a_program_moves_on_from_a_cache_without_room() {
    let Some(lab) = Lab::up(1, &[], Sandbox::new()) else { return };
    script(&lab.bench, "job", &format!("echo ${{0%/*/job}}\n#{}", "x".repeat(300_000)));
    lab.deliver();
    lab.csl("m: job (type = slave);");
    let mounts =
        "mount --bind -o ro /home/tester /home/tester; mount -t tmpfs -o size=64k none /tmp
        mount -t tmpfs -o noexec none /dev/shm; mount -t tmpfs none /var/tmp";
    lab.root("node1", mounts);
    assert_eq!(answers(lab.run("sng prun app")), "/var/tmp/sng-cache-tester");
    lab.root("node1", "mount -t tmpfs -o ro none /var/tmp");
    lab.run("sng prun app")
        .exits(4)
        .says("on node1, cannot copy /home/tester/job: no directory will do")
        .says("/tmp/sng-cache-tester: No space left")
        .says("set SNG_CACHE to a directory with room");
}

#[test]
fn what_a_program_loads_goes_with_it_and_a_stale_copy_of_that_never_runs() {
    let Some(lab) = Lab::up(2, &[], Sandbox::new()) else { return };
    lab.bench.write("binary.c", r#"char *word(); int puts(); int main() { puts(word()); }"#);
    lab.bench.write("python", "#!/usr/bin/python3\nimport helper\nprint(helper.word)\n");
    script(&lab.bench, "shell", r#". "$(dirname "$0")/settings"; echo $word"#);
    script(&lab.bench, "wrapper", "exec python3 python.py");
    let build = |word: &str| {
        let build = format!(
            r#"mkdir -p lib; echo 'char *word() {{ return "{word}"; }}' >word.c
               cc -shared -fPIC -o lib/libword.so word.c
               test -e binary || cc -o binary binary.c -Llib -lword -Wl,-rpath,'$ORIGIN/lib'
               echo 'word="{word}"' | tee helper.py >settings; chmod +x python; cp python python.py"#
        );
        run(lab.bench.command("sh").args(["-ec", &build])).succeeds();
    };
    build("old");
    lab.copy(".", "node1", ".");
    build("new");
    lab.deliver();
    for program in ["binary", "python", "shell", "wrapper"] {
        lab.csl(&format!("m: {program} (type = slave);"));
        assert_eq!(answers(lab.run("sng prun app")), "new new", "{program}");
    }
    assert_eq!(
        lab.user("node1", "./binary; ./wrapper; ls -A | grep -c sng-stage || :"),
        "old\nold\n0\n"
    );
}

#[test]
fn a_script_that_handles_files_gets_no_overlay_unasked() {
    let Some(lab) = Lab::up(1, &[], Sandbox::new()) else { return };
    script(&lab.bench, "job", ". ./settings; /bin/cp -a kept backup; echo $word | tee kept");
    lab.bench.write("settings", "word=new\n");
    lab.deliver();
    lab.csl("m: job (type = slave);");
    lab.user("node1", "echo word=stale >settings; echo old >kept");
    let refused = lab.run("sng prun app").exits(4).says("on node1, the code that job runs");
    refused.says("(settings) is missing or differs").says("uses cp");
    lab.copy("settings", "node1", ".");
    assert_eq!(answers(lab.run("sng prun app")), "new");
    assert_eq!(lab.user("node1", "cat backup; rm backup settings"), "old\n");
    let staged = lab.run("sng prun app --stage settings").says("kept was not removed, moved or");
    assert_eq!(answers(staged), "new");
}

#[test]
fn what_a_program_writes_in_the_cache_is_named_and_never_trimmed() {
    let Some(lab) = Lab::up(1, &[], Sandbox::new()) else { return };
    script(&lab.bench, "job", "echo result >${0%/*}/out");
    script(&lab.bench, "later", "true");
    lab.deliver();
    lab.csl("m: job (type = slave);");
    lab.run("sng prun app").succeeds().says("job ran from the cache, and wrote /home/tester/.c");
    lab.csl("m: later (type = slave);");
    assert!(!lab.run("SNG_CACHE_SIZE=1K sng prun app").succeeds().stderr.contains("wrote"));
    assert_eq!(lab.user("node1", "cat .cache/sng/*/out"), "result\n");
}

#[test]
fn staged_files_are_found_at_their_paths_and_overwrite_nothing() {
    let Some(lab) = Lab::up(3, &[], Sandbox::new()) else { return };
    let job =
        "echo $(cat in data/sub/in ../up own 2>/dev/null; ls data) | tr ' ' ,; echo $SNG_HOST >out";
    script(&lab.bench, "job", job);
    lab.deliver();
    lab.csl("m: job (type = slave);");
    let make = |word| {
        format!("mkdir -p w/data/sub; for f in w/in w/data/sub/in up; do echo {word} >$f; done")
    };
    lab.user("console", &make("new"));
    lab.user("node1", &format!("{}; echo own >w/own; touch w/data/extra", make("old")));
    lab.user("node2", &make("new"));
    let prun = || lab.run("cd w; sng prun ../app --stage in --stage data --stage ../up");
    assert_eq!(answers(prun()), "new,new,new,own,sub new,new,new,sub new,new,new,sub");
    let kept = lab.user("node1", "cd w; cat in data/sub/in ../up out; ls -A . data");
    assert_eq!(kept, "old\nold\nold\nnode1\n.:\ndata\nin\nout\nown\n\ndata:\nextra\nsub\n");
    assert_eq!(lab.user("node3", "cat out; ls; ls -A | grep -c stage || :"), "node3\nout\n0\n");

    // Only what differed was sent, and it is not sent again.
    let cached = ["node1", "node2"].map(|node| lab.user(node, CACHED));
    assert_eq!(names(&cached[0]), ["contents", "contents", "contents", "job", "sng"]);
    assert_eq!(names(&cached[1]), ["job", "sng"]);
    prun().succeeds();
    assert_eq!(lab.user("node1", CACHED), cached[0]);

    let elsewhere = "mkdir far; cd w; sng prun ../app --local -n 1 --cwd ../far --stage data";
    assert_eq!(answers(lab.run(elsewhere)), "new,new,sub");
    assert_eq!(lab.user("console", "ls -A far"), "out\n");
    lab.run("sng prun app --stage absent").exits(1).says("cannot stage absent: No such file");
    lab.run("sng prun app --stage /etc/hosts").exits(1).says("it lies outside");
}

#[test]
fn staged_files_go_where_there_is_room_and_a_killed_run_leaves_none() {
    let Some(lab) = Lab::up(1, &[], Sandbox::new()) else { return };
    script(&lab.bench, "job", "cksum <big; touch ~/up; exec sleep $1");
    lab.deliver();
    let sum = lab.user("console", "mkdir w; cd w; head -c 9000000 /dev/urandom >big; cksum <big");
    let mount = |places: &str| {
        let mount = "mkdir -p $p; mount -t tmpfs -o size=1m none $p";
        lab.root("node1", &format!("for p in {places}; do {mount}; done"))
    };
    mount("/home/tester/w");
    let prun = "cd w; SNG_CACHE_SIZE=1M sng prun --master ../job --worker ../job --stage big --";
    assert_eq!(answers(lab.run(&format!("{prun} 0"))), format!("{0} {0}", sum.trim()));

    let overlays = || lab.user("node1", "ls -A | grep -c sng-stage || :");
    lab.user("node1", "rm up");
    let _started = lab.start(&format!("{prun} 600"));
    wait_until("the worker runs", || lab.home("node1").join("up").exists());
    assert_eq!(overlays(), "1\n");
    lab.signal("console", "sng prun", "KILL");
    lab.await_nothing_left();
    assert_eq!(overlays(), "0\n");

    mount("/tmp /var/tmp /dev/shm");
    lab.root(
        "node1",
        "mount --rbind /home/tester /home/tester; mount -o remount,bind,ro /home/tester",
    );
    lab.run(&format!("{prun} 0"))
        .exits(4)
        .says("on node1, cannot copy big: no directory will do (/home/tester/w: No space left")
        .says("set TMPDIR on that host to a directory with room");
}

#[test]
fn a_missing_library_is_named_before_anything_starts() {
    let Some(lab) = Lab::up(1, &[], Sandbox::new()) else { return };
    lab.bench.write("rare.c", "int rare(void) { return 0; }");
    lab.bench.write("job.c", "int rare(void); int main(void) { return rare(); }");
    let build = "cc -shared -fPIC -o librare.so rare.c && cc -o job job.c -L. -lrare";
    run(lab.bench.command("sh").args(["-c", build])).succeeds();
    script(&lab.bench, "master", "echo started");
    lab.cast("master", "job");
    let prun = || lab.run("LD_LIBRARY_PATH=$HOME/far/away sng prun app");
    let refused = prun().exits(4).says("on node1, cannot run the program job").says("librare.so");
    assert_eq!(refused.stdout, "");
    lab.user("node1", "mkdir -p far/away");
    lab.copy("librare.so", "node1", "far/away");
    prun().succeeds();
}

#[test]
fn another_architecture_runs_its_own_builds_if_they_fit() {
    let Some(lab) = Lab::bare(1, &[], farm()) else { return };
    lab.wrap_logins("node1", "linux32");
    let machine = lab.user("node1", "linux32 uname -m");
    let own = format!("bin/{}", machine.trim());
    let prun = || lab.run("sng prun app");
    prun().exits(4).says(&format!("node1: it is {}", machine.trim())).says(&own);

    lab.user("node1", &format!("mkdir -p {own}"));
    script(&lab.bench, "later", "echo sng-agent 99");
    lab.copy("later", "node1", &format!("{own}/sng"));
    prun().exits(4).says("node1: the other side speaks agent protocol 99, and this one");

    lab.copy(crate::support::SNG, "node1", &format!("{own}/sng"));
    let mut foreign = fs::read(lab.bench.path("squarer")).unwrap();
    // The header's machine, as 64-bit PowerPC.
    foreign[18..20].copy_from_slice(&21_u16.to_ne_bytes());
    lab.write("node1", "squarer", foreign);
    lab.user("node1", "chmod +x squarer");
    prun().exits(4).says("on node1, cannot run the program squarer").says("is built for ppc64");
    lab.copy("squarer", "node1", "bin");
    prun().succeeds().prints(SUM);
}
