//! A POSIX shell on another host of a PBS, LSF or Grid Engine job, as a task of that job.
//!
//! Whether a scheduler's remote command carries input, and every byte unchanged and at once, depends
//! on its release and on the site. So each shell is tried before anything is entrusted to it.

use std::env;
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use sng_agent::limits::BANNER_BYTES;
use sng_plan::{Host, Origin};

use super::carrier::{Cord, Pipes, Way};
use super::commands::SHELL;
use super::patient::Patient;

/// One of a scheduler's commands. A job's `PATH` need not lead to them.
pub fn scheduler_command(program: &str) -> Command {
    let mut places = search_path().into_iter().map(|folder| folder.join(program));
    Command::new(places.find(|path| path.is_file()).unwrap_or(program.into()))
}

fn search_path() -> Vec<PathBuf> {
    let folder = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let pbs = folder("PBS_EXEC").unwrap_or("/opt/pbs".into()).join("bin");
    let own = [folder("SGE_BINARY_PATH"), folder("LSF_BINDIR"), Some(pbs)].into_iter().flatten();
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain(own)
        .filter(|it| it.is_absolute())
        .collect()
}

/// A shell whose streams have proved fit, or why there is none.
pub fn shell(program: &str, host: &Host, cord: &Cord, patience: Duration) -> Result<Pipes, String> {
    let mut command = scheduler_command(program);
    command.args((program == "qrsh").then_some("-inherit"));
    command.arg(&host.address).arg(SHELL);
    let pipes = Pipes::spawn(command, Way::WithinJob, cord).map_err(|error| error.to_string())?;
    match try_streams(&pipes, patience) {
        Ok(()) => Ok(pipes),
        Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe) => {
            Err(pipes.carrier.finish().err().unwrap_or("it carries no input".into()))
        }
        Err(error) => Err(error.to_string()),
    }
}

/// Has every value of a byte sent back, with no line end after the last.
///
/// Nothing large is sent before the shell has spoken. Grid Engine would queue its own order to start
/// the shell behind that, and hang.
fn try_streams(pipes: &Pipes, patience: Duration) -> io::Result<()> {
    let mut input = Patient::new(&pipes.input, Some(patience));
    let mut output = Patient::new(&pipes.output, Some(patience)).take(BANNER_BYTES as u64);
    input.write_all(b"printf 'sng-%s' echoes; head -c 256\n")?;
    let (mut said, mut byte) = (Vec::new(), [0]);
    while !said.ends_with(b"sng-echoes") {
        output.read_exact(&mut byte)?;
        said.extend(byte);
    }
    let sent = Vec::from_iter(0..=u8::MAX);
    input.write_all(&sent)?;
    for expected in sent {
        output.read_exact(&mut byte)?;
        if byte != [expected] {
            return Err(io::Error::other("it changes the bytes that it carries"));
        }
    }
    Ok(())
}

/// What a shell that ssh has started runs first, to be part of a PBS job all the same. PBS then counts
/// it, confines it and ends it with the job. Each step is passed over where it fails.
pub fn adoption(origin: Origin, host: &Host) -> String {
    if origin != Origin::Pbs {
        return String::new();
    }
    let word = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
    let [job, nodes] =
        ["PBS_JOBID", "PBS_NODEFILE"].map(|it| word(&env::var(it).unwrap_or_default()));
    let path = word(&env::join_paths(search_path()).unwrap_or_default().to_string_lossy());
    let numbers = host.allotment.iter().flat_map(|it| &it.gpu_numbers).map(u32::to_string);
    let gpus = Vec::from_iter(numbers).join(",");
    // The hook that gives out GPUs in OpenPBS leaves their names beside the node file, on each host.
    format!(
        "{{ (PATH=$PATH:{path}; pbs_attach -j {job} -p $$ || pbs_track -j {job} -a $$)
         sng_gpus={gpus}
         sng_gpus=${{sng_gpus:-$(sed -n 's/^CUDA_VISIBLE_DEVICES=//p' {nodes}.env)}}
         [ -z \"$sng_gpus\" ] || export CUDA_VISIBLE_DEVICES=\"$sng_gpus\"
         }} </dev/null >/dev/null 2>&1\n"
    )
}
