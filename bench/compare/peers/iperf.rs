//! iperf3, as the measure of what one TCP stream can carry.

use anyhow::{Context, Result};

use crate::child::{Child, Figures};
use crate::lab::Lab;

/// Sends `mib` MiB over loopback. The figure `bandwidth` is what the receiver saw.
pub fn stream(lab: &Lab, mib: usize) -> Result<Figures> {
    super::version("iperf3")?;
    let port = super::free_port()?;
    let mut server = lab.command("iperf3");
    server.args(["--server", "--one-off", "--forceflush", "--bind", "127.0.0.1", "--port", &port]);
    let mut server = Child::start(&mut server)?;
    server.expect("Server listening")?;

    let mut client = lab.command("iperf3");
    client.args(["--client", "127.0.0.1", "--port", &port, "--json", "--length", "1M"]);
    let report = Child::start(client.args(["--bytes", &format!("{mib}M")]))?.output()?;
    server.output()?;
    let json: serde_json::Value = serde_json::from_str(&report)?;
    let bits = json["end"]["sum_received"]["bits_per_second"].as_f64();
    Ok([("bandwidth".into(), bits.context(report)? / 8.0)].into())
}
