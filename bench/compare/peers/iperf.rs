//! iperf3, as the measure of what one TCP stream can carry.

use std::process::Command;

use anyhow::{Context, Result};

use super::tools;
use crate::child::{Child, Figures};
use crate::cluster::Cluster;
use crate::lab::Lab;

/// Sends `mib` MiB over loopback. The figure `bandwidth` is what the receiver saw.
pub fn stream(lab: &Lab, mib: usize) -> Result<Figures> {
    measure(lab.command("iperf3"), lab.command("iperf3"), "127.0.0.1", mib)
}

/// The same from the cluster's first host to its console.
pub fn across(cluster: &Cluster, mib: usize) -> Result<Figures> {
    let (mut server, mut client) = (cluster.lasting_on_host(0), cluster.on_console("iperf3"));
    server.arg("iperf3");
    client.arg("--reverse");
    measure(server, client, cluster.address(0), mib)
}

fn measure(mut server: Command, mut client: Command, address: &str, mib: usize) -> Result<Figures> {
    tools::version("iperf3")?;
    let port = tools::free_port()?;
    server.args(["--server", "--one-off", "--forceflush", "--bind", address, "--port", &port]);
    let mut server = Child::start(&mut server)?;
    server.expect("Server listening")?;

    client.args(["--client", address, "--port", &port, "--json", "--length", "1M"]);
    let report = Child::start(client.args(["--bytes", &format!("{mib}M")]))?.output()?;
    server.output()?;
    let json: serde_json::Value = serde_json::from_str(&report)?;
    let bits = json["end"]["sum_received"]["bits_per_second"].as_f64();
    Ok([("bandwidth".into(), bits.context(report)? / 8.0)].into())
}
