//! Starting on other hosts through ssh: who runs where, and with what.

use std::fs;

use sng_plan::{Host, Origin};
use sng_run::reach::{Failure, Reach};

use super::lab::{IMPATIENT, Lab};
use crate::bytes;
use crate::running::fixture::{SUM, actors, errors, farm, script};
use crate::support::{Finished, Sandbox, skip, wait_until};

const AWKWARD: &str = "a b'c\"$d;é*`e`";

/// A bench whose workers print the name of their host.
pub fn roll_call() -> Sandbox {
    let bench = Sandbox::new();
    script(&bench, "where", "hostname");
    bench.write("app.csl", "configuration: app; m: where (type = slave);");
    bench
}

/// The lines of a run that succeeded, sorted and joined, without the closing one.
pub fn answers(finished: Finished) -> String {
    let stdout = finished.succeeds().stdout;
    let mut lines: Vec<_> = stdout.lines().filter(|line| !line.starts_with("==")).collect();
    lines.sort_unstable();
    lines.join(" ")
}

/// Runs `surroundings` on node1, with odd bytes in every name. `before` precedes `sng`.
pub fn check_awkward_bytes(lab: &Lab, before: &str) {
    lab.bench.compile("running/surroundings");
    let directory = lab.bench.path(AWKWARD);
    fs::create_dir(&directory).unwrap();
    fs::rename(lab.bench.path("surroundings"), directory.join("$x")).unwrap();
    let csl = "configuration: a; m: m = $x (p2 = $HOME p1 = 7 exec_loc = node1::/);";
    fs::write(directory.join("app.csl"), csl).unwrap();
    lab.deliver();
    fs::hard_link(
        lab.commands("console").join("sng"),
        lab.home("console").join(AWKWARD).join("sng"),
    )
    .unwrap();
    fs::create_dir(lab.home("node1").join(AWKWARD)).unwrap();
    let finished = lab.run(&format!(
        "cd a\\ b*; export AWKWARD=\"${{PWD##*/}}\"$'\\nmore' OMP_NUM_THREADS=3 \
         LD_LIBRARY_PATH='/a b:/c' SNG_CACHE=\"/tmp/${{PWD##*/}}\"; {before} ./sng prun app"
    ));
    finished.succeeds().prints(&format!("[/tmp/{AWKWARD}/")).prints(&format!(
        "/$x][$HOME][7]\ndirectory [/home/tester/{AWKWARD}]\nLD_LIBRARY_PATH [/a b:/c]\n\
         OMP_NUM_THREADS [3]\nAWKWARD [{AWKWARD}\nmore]\nPWD [/home/tester/{AWKWARD}]\n\
         odd signals [0]"
    ));
    bytes::build(&lab.bench);
    lab.deliver();
    lab.user("node1", r"mkdir $(printf 'dir\376')");
    bytes::check(lab.run(&bytes::line(&format!("{before} sng"))));
}

#[test]
fn workers_go_where_the_hosts_file_and_the_flags_say() {
    let Some(lab) = Lab::up(3, &[], roll_call()) else { return };
    let hosts = |flags: &str| answers(lab.run(&format!("sng prun app {flags}")));
    assert_eq!(hosts(""), "node1 node2 node3");
    assert_eq!(hosts("-n 4"), "node1 node1 node2 node3");
    assert_eq!(hosts("-n 1 --local"), "console");
    lab.wrap_logins("node2", "taskset 1");
    let cores: usize = lab.user("node1", "nproc").trim().parse().unwrap();
    lab.write(
        "console",
        "odd",
        "# ours\r\n\r\nnode1\tslots=cores\r\n#node3:1\r\ntester@10.77.0.2:2",
    );
    assert_eq!(hosts("--hosts odd"), "node1 ".repeat(cores) + "node2 node2");
    assert_eq!(hosts("--hosts odd --per-host cores"), "node1 ".repeat(cores) + "node2");
    lab.csl("m: where (exec_loc = node3::/);");
    assert_eq!(hosts(""), "node3");
    lab.await_nothing_left();
}

#[test]
fn neither_a_namesake_nor_an_address_that_can_be_bound_passes_for_the_console() {
    let Some(lab) = Lab::up(2, &[], roll_call()) else { return };
    let names = "10.77.0.1 console.far\n10.77.0.254 console.near";
    let bind_any = "echo 1 >/proc/sys/net/ipv4/ip_nonlocal_bind";
    lab.root("console", &format!("echo '{names}' >>/etc/hosts; {bind_any}"));
    lab.write("console", ".ssh/authorized_keys", "");
    lab.write("console", "three", "10.77.0.2\nconsole.far\nconsole.near\n");
    assert_eq!(answers(lab.run("sng prun app --hosts three")), "console node1 node2");
}

#[test]
fn a_jump_host_that_takes_few_logins_at_once_costs_no_host() {
    let Some(lab) = Lab::up(4, &[], roll_call()) else { return };
    let options = "-f /run/cluster/sshd_config -p 2222 -o PidFile=/run/second.pid";
    lab.root("node1", &format!("$(command -v sshd) -o MaxStartups=1 {options}"));
    let prun = lab.run("SNG_SSH='ssh -J node1:2222' sng prun app --host-timeout 100");
    assert_eq!(answers(prun), "node1 node2 node3 node4");
}

/// The logins that have failed or been given up, by the logs of all sshds.
fn failed_logins(lab: &Lab) -> usize {
    let log = |node: String| fs::read_to_string(lab.home(&node).join("../../log")).unwrap();
    lab.nodes().map(|node| log(node).matches("[preauth]").count()).sum()
}

#[test]
fn ssh_is_given_the_address_or_the_name_whichever_it_knows_and_no_login_fails() {
    let Some(lab) = Lab::up(2, &[], roll_call()) else { return };
    lab.user(
        "console",
        "cp -r .ssh first; sng addhost node1 --hosts h; sng addhost node2 --hosts h",
    );
    let key = |hosts: &str| format!("sed -i 's/^[*]/{hosts}/' known_hosts");
    let identity = |hosts: &str| {
        format!("mv id_ed25519 lab; printf 'Host {hosts}\\n IdentityFile ~/.ssh/lab\\n' >>config")
    };
    for change in [
        key("node?"),
        key("10.77.0.1,node2") + "; ssh-keygen -H -f known_hosts",
        identity("node?"),
        identity("10.77.*"),
        format!("{}; {}; echo LogLevel QUIET >>config", key("node?"), identity("node*")),
    ] {
        lab.user("console", &format!("cp first/* .ssh; cd .ssh; {change}"));
        assert_eq!(answers(lab.run("sng prun app --hosts h")), "console node1 node2", "{change}");
        assert_eq!(failed_logins(&lab), 0, "{change}");
    }
    // This name is another host's.
    lab.user("console", "echo 10.77.0.2 node1 tcp unix tester none >wrong");
    lab.run("sng prun app --hosts wrong").exits(4).says("Host key verification failed");
    wait_until("the log shows such a failure", || failed_logins(&lab) > 0);
}

#[test]
fn a_run_through_a_jump_host_cuts_nobody_who_shares_connections() {
    let Some(lab) = Lab::up(2, &[], Sandbox::new()) else { return };
    script(
        &lab.bench,
        "wait",
        "touch $WHO.up; until test -e $WHO.end; do sleep 0.02; done; echo ok",
    );
    lab.deliver();
    lab.csl("m: wait (exec_loc = node2::/);");
    lab.user("console", "cp .ssh/config first");
    for way in ["ProxyJump node1", "ProxyCommand ssh -W %h:%p node1"] {
        let sharing = "Host *\n ControlMaster auto\n ControlPath ~/.ssh/%C\n";
        lab.write("console", "more", format!("Host node2 10.77.0.2\n {way}\n{sharing}"));
        lab.user("console", "cat first more >.ssh/config");
        lab.user("node2", "rm -f *.up *.end");
        let begin = |who: &str, line: &str| {
            let started = lab.start(&format!("WHO={who} {line}"));
            wait_until("it runs", || lab.home("node2").join(format!("{who}.up")).exists());
            started
        };
        lab.copy("wait", "node2", ".");
        let [first, second] = ["first", "second"].map(|who| (who, begin(who, "sng prun app")));
        let user = ("user", begin("user", "ssh node2 WHO=user ./wait"));
        // This one goes through the user's connection.
        let third = ("third", begin("third", "sng prun app"));
        for (who, started) in [first, second, third, user] {
            lab.write("node2", &format!("{who}.end"), "");
            started.finish().succeeds().prints("ok\n");
        }
    }
}

#[test]
fn each_host_gets_one_login_and_a_spare_host_none() {
    let Some(lab) = Lab::bare(3, &[], farm()) else { return };
    script(&lab.bench, "my ssh", "echo \"$*\" >>logins; shift; exec ssh \"$@\"");
    lab.deliver();
    lab.run("SNG_SSH=\"'./my ssh' extra\" sng prun app -n 2").succeeds().prints(SUM);
    assert_eq!(
        lab.user("console", "sort logins"),
        "extra -l tester 10.77.0.1 exec /bin/sh\nextra -l tester 10.77.0.2 exec /bin/sh\n"
    );
    lab.run("SNG_SSH=absent sng prun app").exits(4).says("cannot run absent");
}

#[test]
fn any_login_shell_will_do_and_its_chatter_stays_out() {
    let shells = [("tcsh", ".cshrc"), ("fish", ".config/fish/config.fish"), ("bash", ".bashrc")];
    if !shells.iter().all(|(shell, _)| fs::exists(format!("/usr/bin/{shell}")).unwrap()) {
        return skip("tcsh or fish is not installed");
    }
    let Some(lab) = Lab::bare(3, &[], farm()) else { return };
    for (node, (shell, rc)) in lab.nodes().zip(shells) {
        let edit = format!("sed '/^tester:/s|/bin/sh|/usr/bin/{shell}|' /etc/passwd >/run/passwd");
        lab.root(&node, &format!("{edit}; mount --bind /run/passwd /etc/passwd"));
        lab.user(&node, "mkdir -p .config/fish");
        lab.write(&node, rc, "touch greeted\nsh -c 'echo Beware >&2'\nprintf 'Welcome\\nback'\n");
    }
    let finished = lab.run("sng prun app").succeeds();
    assert!(finished.stdout.starts_with(&format!("P=3 threshold=1 {SUM}==")), "{finished:?}");
    assert!(!finished.stderr.contains("Beware"), "{finished:?}");
    assert!(lab.nodes().all(|node| lab.home(&node).join("greeted").exists()));
}

#[test]
fn names_and_variables_arrive_exactly_and_a_host_keeps_its_own() {
    let Some(lab) = Lab::up(1, &[], Sandbox::new()) else { return };
    script(&lab.bench, "show", "echo \"$PWD,$TMPDIR,$DISPLAY,$STRAY,$KEPT\"");
    lab.csl("m: here = show (exec_loc = localhost::/); m: there = show (exec_loc = node1::/);");
    check_awkward_bytes(&lab, "");
    lab.wrap_logins("node1", "TMPDIR=/var/tmp STRAY=1 KEPT=no");
    let prun = "mkdir -p w; cd w; TMPDIR=/tmp DISPLAY=:7 KEPT=yes sng prun ../app";
    assert_eq!(answers(lab.run(prun)), "/home/tester,/var/tmp,,,yes /home/tester/w,/tmp,:7,,yes");
    lab.run(&format!("{prun} --cwd .")).exits(4).says("on node1, cannot work in /home/tester/w");
}

#[test]
fn hosts_that_are_down_are_named_and_left_out() {
    let Some(lab) = Lab::up(4, &[], roll_call()) else { return };
    lab.write("node2", ".ssh/authorized_keys", "");
    lab.drop_packets("node3", "");
    lab.root("node4", "kill $(cat /run/sshd.pid)");
    lab.write("console", "five", "nowhere\nnode2\nnode3\nnode4\nnode1\n");
    let finished = lab
        .run(&format!("sng prun app --hosts five -n 2 {IMPATIENT}"))
        .says("nowhere is left out: ssh: Could not resolve hostname nowhere")
        .says("node2 is left out: tester@node2: Permission denied")
        .says("node3 is left out: no answer for 6 s")
        .says("node4 is left out: ssh: connect to host node4 port 22: Connection refused");
    assert_eq!(answers(finished), "node1 node1");
    lab.run("echo node2 >one; sng prun app --hosts one").exits(4).says("no host is available");
    lab.await_nothing_left();
}

#[test]
fn nothing_asks_for_a_password_even_on_a_terminal() {
    let Some(lab) = Lab::up(1, &[], roll_call()) else { return };
    lab.write("node1", ".ssh/authorized_keys", "");
    let options = "-f /run/cluster/sshd_config -p 2222 -o PasswordAuthentication=yes";
    lab.root("node1", &format!("$(command -v sshd) {options} -o PidFile=/run/second.pid"));
    script(&lab.bench, "wrapper", "exec ssh \"$@\"");
    script(&lab.bench, "ask", "touch asked");
    lab.deliver();
    let on_terminal = |ssh: &str| {
        let askpass = "DISPLAY=:7 SSH_ASKPASS=./ask";
        lab.run(&format!("{askpass} SNG_SSH='{ssh}' script -qec 'sng prun app' /dev/null")).exits(4)
    };
    for ssh in ["ssh -p 2222", "./wrapper -p 2222"] {
        let shown = on_terminal(ssh).prints("Permission denied (publickey,password)").stdout;
        assert!(!shown.contains("password:"), "{shown}");
    }
    on_terminal("./wrapper -o StrictHostKeyChecking=ask -o UserKnownHostsFile=none")
        .prints("Host key verification failed");
    assert!(!lab.home("console").join("asked").exists());
}

#[test]
fn a_host_gets_no_more_workers_than_its_memory_holds() {
    let Some(lab) = Lab::up(2, &[], roll_call()) else { return };
    for (node, kib) in [("node1", 15_000), ("node2", 35_000)] {
        let report = format!("sed '/MemAvailable/s/[0-9]\\+/{kib}/' /proc/meminfo >/run/meminfo");
        lab.root(node, &format!("{report}; mount --bind /run/meminfo /proc/meminfo"));
    }
    let prun = |flags: &str| lab.run(&format!("sng prun app --mem-per-worker {flags}"));
    assert_eq!(answers(prun("10M -n 4")), "node1 node2 node2 node2");
    assert_eq!(answers(prun("10M --per-host 2").says("only 3 of the 4")), "node1 node2 node2");
    let refused = prun("10M -n 5").exits(4).says("room for 4 workers, and the run needs 5");
    assert_eq!(refused.says("34 MiB, on node2").stdout, "");
    prun("1000T --local").exits(4).says("room for 0 workers");
    lab.await_nothing_left();
}

#[test]
fn one_host_without_io_uring_costs_one_line() {
    let Some(lab) = Lab::up(2, &[], farm()) else { return };
    lab.bench.compile("running/refuse_uring");
    lab.copy("refuse_uring", "node1", ".");
    for errno in [nix::libc::EPERM, nix::libc::ENOSYS, nix::libc::ENOMEM] {
        lab.wrap_logins("node1", &format!("./refuse_uring {errno}"));
        let finished = lab.run("sng prun app --remote-master").succeeds().prints(SUM);
        let said = finished.says("using epoll on node1").says(&format!("os error {errno}")).stderr;
        assert_eq!(said.matches("epoll").count(), 1, "{said}");
    }
}

#[test]
fn input_reaches_a_master_on_another_host() {
    let Some(lab) = Lab::up(1, &[], actors("actor cat", "actor")) else { return };
    let finished = lab.run("seq 200000 | sng prun app --remote-master --per-host 1").succeeds();
    assert!(finished.stdout.lines().take(200_000).eq((1..=200_000).map(|it| it.to_string())));
    assert_eq!(errors(&finished), "");
}

#[test]
fn a_file_written_on_one_host_is_whole_on_the_others_once_announced() {
    let Some(lab) = Lab::up(3, &[], Sandbox::new()) else { return };
    lab.bench.compile("cluster/courier");
    lab.deliver();
    for (location, holder) in [("", "console"), ("(exec_loc = node3::.)", "node3")] {
        lab.csl(&format!(
            "f: data {location} -> m: writer = courier (p1 = write exec_loc = node1::/)
             -> f: news (type = ts) -> m: reader = courier (type = slave); f: data -> m: reader;"
        ));
        assert_eq!(answers(lab.run("sng prun app")), ["all there"; 3].join(" "));
        assert_eq!(fs::metadata(lab.home(holder).join("data")).unwrap().len(), 3 << 20);
    }
}

#[test]
fn sixty_four_hosts_and_a_thousand_workers_get_the_right_answer() {
    let Some(lab) = Lab::up(64, &[], farm()) else { return };
    let finished = lab.run("sng prun app --per-host 16 --factor 3000 --host-timeout 100");
    finished.succeeds().prints("P=1024 threshold=1 sum=9004500500\n");
    assert_eq!(lab.root("console", "pgrep -u tester 'sng|squarer|ssh$' || true"), "");
}

#[test]
fn an_address_is_never_taken_for_an_option() {
    let reach = Reach::new("sng".into(), Origin::HostsFile, std::time::Duration::from_secs(1));
    let refusal = reach.start(&Host::named("-V"), &["agent"], &Default::default());
    assert!(matches!(&refusal, Err(Failure::Unfit(why)) if why.contains("cannot start with")));
}
