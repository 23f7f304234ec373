//! A run that the console starts: a child `sng prun`, and its output.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;
use std::time::Instant;

use crate::limits::OUTPUT_BYTES;
use crate::lock::lock;
use crate::output::Output;
use crate::request::Fields;

pub struct Launch {
    /// The CSL file, as requests name it.
    pub file: String,
    /// The options, as they were filled in.
    pub choices: Fields,
    /// What a user would type for the same run.
    pub command_line: String,
    /// Where it records itself, which a very short run has no time to tell.
    pub profile: Option<PathBuf>,
    pub pid: u32,
    pub output: Mutex<Output>,
    /// Set once the output is whole.
    pub exit: OnceLock<Exit>,
}

pub struct Exit {
    pub status: ExitStatus,
    pub at: Instant,
}

impl Launch {
    /// The run gets SIGTERM when the console ends, however that comes about.
    pub fn start(
        file: String,
        choices: Fields,
        profile: Option<PathBuf>,
        mut command: Command,
        input: String,
    ) -> io::Result<Arc<Self>> {
        let words = command.get_args().map(|word| quoted(&word.to_string_lossy()));
        let command_line = format!("sng {}", Vec::from_iter(words).join(" "));
        let (printed, pipe) = io::pipe()?;
        command.stdin(Stdio::piped()).stdout(pipe.try_clone()?).stderr(pipe);
        sng_run::reach::isolate(&mut command);

        let (tell, started) = mpsc::channel();
        // The signal comes when the thread that spawned it ends, so this one outlives the run.
        thread::Builder::new().spawn(move || {
            let spawned = command.spawn();
            // It holds the pipe open.
            drop(command);
            let child = match spawned {
                Ok(child) => child,
                Err(error) => return drop(tell.send(Err(error))),
            };
            let (output, exit) = (Mutex::new(Output::new(OUTPUT_BYTES)), OnceLock::new());
            let launch = Arc::new(Self {
                file,
                choices,
                command_line,
                profile,
                pid: child.id(),
                output,
                exit,
            });
            let _ = tell.send(Ok(Arc::clone(&launch)));
            launch.attend(child, input, printed);
        })?;
        started.recv().map_err(io::Error::other)?
    }

    fn attend(&self, mut child: Child, input: String, mut printed: impl Read) {
        if let Some(mut stdin) = child.stdin.take() {
            // The run may print before it reads, or never read.
            let _ = thread::Builder::new().spawn(move || stdin.write_all(input.as_bytes()));
        }
        let _ = io::copy(&mut printed, &mut &*self);
        let _ = child.wait().map(|status| self.exit.set(Exit { status, at: Instant::now() }));
    }
}

/// For a shell. `--factor=2` needs no quotes, though `shlex` would give it some.
fn quoted(word: &str) -> String {
    let parts = word.splitn(2, '=').map(|part| shlex::try_quote(part).unwrap_or_default());
    Vec::from_iter(parts).join("=")
}

impl Write for &Launch {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.output).push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
