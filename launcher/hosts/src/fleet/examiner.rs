//! Putting questions to one host.

use std::io::{BufRead, BufReader, Read, Write};
use std::time::Duration;

use serde::de::DeserializeOwned;
use sng_agent::examination::Question;
use sng_agent::limits::{BANNER_BYTES, PROBE_TIME};
use sng_plan::Host;
use sng_run::reach::{Connection, Cord, Failure, Reach};
use sng_wire::control::line;

use super::state::Way;

/// A running `sng examine`. Dropping this waits for it to end, along with what it started.
pub struct Examiner {
    connection: Option<Connection>,
    patience: Duration,
}

impl Examiner {
    /// On the host `far`, or else on this machine.
    pub fn start(reach: &Reach, far: Option<&Host>, patience: Duration) -> Result<Self, Failure> {
        let (args, cord) = (["examine"], Cord::default());
        let connection = match far {
            Some(host) => reach.start(host, &args, &cord),
            None => reach.start_here(&args, &cord),
        };
        // Trying an address takes a wait for the connection, and one for the handshake.
        Ok(Self { connection: Some(connection?), patience: patience + 2 * PROBE_TIME })
    }

    /// The way that was taken, given the last that was to be tried.
    pub fn way(&self, last: Way) -> Way {
        let is_sealed = self.connection.as_ref().is_some_and(Connection::is_sealed);
        if last == Way::Ssh && is_sealed { Way::Task } else { last }
    }

    pub fn ask<T: DeserializeOwned>(&mut self, question: &Question) -> Result<T, String> {
        let mut connection = self.connection.take().ok_or("the connection has ended")?;
        // If this fails, the other direction ends too, and tells why.
        let _ = connection.input.write_all(&line(question));
        let output = connection.output.patient(Some(self.patience), None);
        let mut answer = String::new();
        let length = BufReader::new(output.take(BANNER_BYTES as u64)).read_line(&mut answer);
        if length.map_err(|error| error.to_string())? == 0 {
            return Err(connection.carrier.finish().err().unwrap_or("it gave no answer".into()));
        }
        self.connection = Some(connection);
        serde_json::from_str(&answer).map_err(|_| "its sng gave an unknown answer".into())
    }
}

impl Drop for Examiner {
    fn drop(&mut self) {
        if let Some(Connection { input, mut output, carrier }) = self.connection.take() {
            drop(input);
            if output.patient(Some(self.patience), None).read(&mut [0]).is_ok_and(|it| it == 0) {
                let _ = carrier.finish();
            }
        }
    }
}
