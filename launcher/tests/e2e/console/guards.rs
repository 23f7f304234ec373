//! Whom the console answers.

use super::*;
use crate::support::run;

#[test]
fn it_listens_on_loopback_with_a_new_token_each_time() {
    let sandbox = Sandbox::new();
    let [one, other] = [(); 2].map(|()| Console::start(&sandbox, &[]));
    let parts = |console: &Console| {
        let rest = console.address.strip_prefix("http://127.0.0.1:").unwrap();
        let (port, token) = rest.split_once("/?token=").unwrap();
        (port.parse::<u16>().unwrap(), token.to_owned())
    };
    let (port, token) = parts(&one);
    assert!(token.len() == 32 && token != parts(&other).1);
    let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
    assert!(sockets.contains(&format!("0100007F:{port:04X} 00000000:0000 0A")));
    Answer::from(client().get(&one.address).call().unwrap()).has(200, "<h1>Runs</h1>");

    let taken = run(&mut sandbox.sng(&["mp", "--port", &port.to_string()])).exits(1);
    taken.says(&format!("cannot listen on port {port}"));
    run(&mut sandbox.sng(&["mp", "nowhere"])).exits(1).says("cannot open nowhere");
}

#[test]
fn a_request_needs_the_token_and_no_foreign_host_or_origin() {
    let sandbox = Sandbox::new();
    let console = Console::start(&sandbox, &[]);
    for route in ["/", "/asset?name=live.js", "/nothing"] {
        let link = console.link(route);
        for link in [link.split("token=").next().unwrap(), &link[..link.len() - 1]] {
            Answer::from(client().get(link).call().unwrap()).has(403, "with its token");
        }
    }
    let create = |headers: &[(&str, &str)]| {
        let request = client().post(console.link("/applications"));
        let request = headers.iter().fold(request, |it, &(name, value)| it.header(name, value));
        Answer::from(request.send_form([("file", "new")]).unwrap())
    };
    create(&[("Host", "other.test")]).has(403, "only as localhost");
    create(&[("Origin", "http://other.test")]).has(403, "other sites");
    create(&[("Origin", "http://127.0.0.1:1")]).has(403, "other sites");
    create(&[("Origin", "null")]).has(403, "other sites");
    assert!(!sandbox.path("new.csl").exists());

    // As through a tunnel from another port.
    create(&[("Host", "localhost:9"), ("Origin", "http://localhost:9")]).has(200, "new.csl");
    run(&mut sandbox.sng(&["conf", "new"])).succeeds();
}
