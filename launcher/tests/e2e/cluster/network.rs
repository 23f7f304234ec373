//! Finding the way between hosts, and keeping strangers out.

use std::fs;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use sng_wire::Secret;
use sng_wire::handshake::{self, Greeting, Hello, Versions};
use sng_wire::net::Endpoint;
use sng_wire::ticket::Ticket;
use zerocopy::{FromBytes, IntoBytes};

use super::lab::Lab;
use crate::running::fixture::{SUM, actors, await_lines, farm, script};
use crate::support::{Started, run};

/// Gives each host an address on a second network.
fn add_network(lab: &Lab) {
    for (number, host) in (1..).zip(lab.nodes()).chain([(254, "console".into())]) {
        lab.root(&host, &format!("ip address add 10.77.1.{number}/24 dev eth0 label eth0:fast"));
    }
}

/// Starts a run whose worker on node1 waits for the file `end`, and returns that worker's ticket.
fn with_ticket(lab: &Lab, flags: &str) -> (Started, Ticket) {
    let tell = "printf %s \"$SNG_TICKET\" >ticket; echo ready; until rm end; do sleep .02; done";
    script(&lab.bench, "teller", &format!("exec 2>&-; {tell}"));
    lab.deliver();
    lab.csl("m: actor (p1 = put) -> f: tasks (type = ts), data (type = seq) -> m: teller (type = slave);");
    let started = lab.start(&format!("sng prun app -n 1 {flags}"));
    await_lines(&started, "ready", 1);
    (started, Ticket::decode(&fs::read(lab.home("node1").join("ticket")).unwrap()).unwrap())
}

/// Connects from node1 to one of the run's daemons, as a module there would.
fn connected<T>(lab: &Lab, daemon: &Endpoint, talk: impl FnOnce(&mut UnixStream) -> T) -> T {
    let door = format!("ABSTRACT-CONNECT:{}", daemon.address.name());
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let mut command = lab.command("node1", &["socat", "STDIO", &door]);
    command.stdin(OwnedFd::from(theirs.try_clone().unwrap())).stdout(OwnedFd::from(theirs));
    let mut relay = command.spawn().unwrap();
    drop(command);
    let result = talk(&mut ours);
    ours.read_to_end(&mut Vec::new()).unwrap();
    relay.wait().unwrap();
    result
}

#[test]
fn a_working_address_is_found_past_a_decoy_and_a_firewall() {
    let Some(lab) = Lab::up(2, &["--decoy"], farm()) else { return };
    for flags in ["", "--remote-master", "--remote-master --transport tcp"] {
        lab.run(&format!("sng prun app {flags}")).succeeds().prints(SUM);
    }
    add_network(&lab);
    lab.drop_packets("console", "ip daddr 10.77.0.254 tcp sport != 22");
    lab.run("sng prun app").succeeds().prints(SUM);

    lab.drop_packets("console", "tcp sport != 22 tcp dport != 7000-7001");
    lab.run("sng prun app --ports 7000..7001").succeeds().prints(SUM);
    lab.run("sng prun app -n 1 --ports 7002")
        .exits(4)
        .says("node1 cannot connect to tsh on console")
        .says("10.77.0.254:7002: no answer")
        .says("10.77.1.254:7002: no answer")
        .says("172.17.0.1:7002: Connection refused");
    lab.await_nothing_left();
}

#[test]
fn an_interface_can_be_forced_and_is_then_the_only_one_listened_on() {
    let Some(lab) = Lab::up(1, &["--decoy"], actors("actor", "actor")) else { return };
    add_network(&lab);
    for choice in ["eth0:fast", "10.77.1.0/24"] {
        let (started, ticket) = with_ticket(&lab, &format!("--interface {choice}"));
        assert!(ticket.daemons.iter().all(|it| it.host == Some([10, 77, 1, 254].into())));
        let listening = lab.root("console", "ss -Hltn 'sport != 22'");
        assert!(listening.lines().all(|line| line.contains(" 10.77.1.254:")), "{listening}");
        lab.write("node1", "end", "");
        started.finish().succeeds();
    }
    lab.run("sng prun app --interface ib0").exits(4).says("no interface matches ib0; it has lo");
    lab.run("sng prun app --interface docker0").exits(4).says("172.17.0.1:");
    let (started, _) = with_ticket(&lab, "--ports 7000");
    lab.run("sng prun app --ports 7000").exits(4).says("cannot listen on 0.0.0.0, port 7000");
    lab.write("node1", "end", "");
    started.finish().succeeds();
}

#[test]
fn hosts_with_only_ipv6_work() {
    let Some(lab) = Lab::up(1, &[], farm()) else { return };
    for (host, number) in [("console", 2), ("node1", 1)] {
        let add = format!("ip address add fd77::{number}/64 dev eth0 nodad");
        lab.root(host, &format!("ip -4 address flush dev eth0; {add}"));
    }
    lab.run("echo '[fd77::1]:2' >six; sng prun app --hosts six").succeeds().prints(SUM);
}

#[test]
fn only_holders_of_the_secret_get_in_and_it_is_nowhere_to_be_read() {
    let Some(lab) = Lab::up(1, &[], actors("actor", "actor")) else { return };
    let (started, ticket) = with_ticket(&lab, "");
    assert_eq!(ticket.daemons.len(), 2);
    for daemon in &ticket.daemons {
        let join = |it: &mut _| handshake::join(it, &Secret::from([0; 32]), daemon.identity, 1);
        assert!(matches!(connected(&lab, daemon, join), Err(handshake::Error::Refused)));
    }
    assert_eq!(lab.root("node1", "ss -Hltn 'sport != 22'"), "");
    let secret = serde_json::to_string(&ticket.secret).unwrap().replace('"', "");
    lab.user("node1", "rm ticket");
    assert!(!lab.root("console", "ps -eww -o args").contains(&secret));
    let mut search = lab.bench.command("grep");
    run(search.args(["-rlF", "-Dskip", &secret]).arg(lab.home("node1").join("../../.."))).exits(1);
    lab.write("node1", "end", "");
    let finished = started.finish().succeeds();
    assert!(!(finished.stdout + &finished.stderr).contains(&secret));
}

#[test]
fn a_worker_with_an_incompatible_library_is_named_with_its_host() {
    let Some(lab) = Lab::up(1, &[], actors("actor", "actor")) else { return };
    let (started, ticket) = with_ticket(&lab, "");
    connected(&lab, &ticket.daemons[0], |stream| {
        let greeting = Greeting::read_from_io(&mut *stream).unwrap();
        let versions = Versions { oldest: 90, newest: 99 };
        let hello = Hello::new(&greeting, &ticket.secret, ticket.module, versions, [1; 16]);
        stream.write_all(hello.as_bytes()).unwrap();
    });
    started.finish().exits(4).says("teller on node1 speaks protocol versions 90 to 99, and tsh");
}
