//! `sng trial`: the two modules of the run that `doctor` makes for each host.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use lil::Module;

/// The far module is the one that is told where the file lies.
pub fn run(file: Option<PathBuf>) -> anyhow::Result<()> {
    // Many packets, so that a link which loses only full ones is noticed.
    let sent: Vec<u8> = (0..=250).cycle().take(256 << 10).collect();
    let module = Module::join()?;
    match file {
        Some(file) => far(module, &file),
        None => near(module, &sent),
    }
}

/// Names each kind of object once it has worked.
fn near(module: &Module, sent: &[u8]) -> anyhow::Result<()> {
    let passed = |kind: &str, echo: &[u8]| {
        ensure!(echo == sent, "what went through the {kind} came back changed");
        Ok(writeln!(io::stdout(), "{kind}")?)
    };
    let space = module.space("space")?;
    space.put("out", sent)?;
    passed("space", &space.get("echo")?.value)?;

    let (there, back) = (module.pipe_writer("there")?, module.pipe_reader("back")?);
    there.send(sent)?;
    passed("pipe", &back.receive()?.unwrap_or_default())?;

    let mut file = module.file("file", "w")?;
    file.write_all(sent)?;
    file.close()?;
    let mut read = Vec::new();
    module.file("file", "r")?.read_to_end(&mut read)?;
    there.close()?;
    ensure!(read == sent, "the file was read back changed");
    passed("file", &back.receive()?.unwrap_or_default())
}

fn far(module: &Module, file: &Path) -> anyhow::Result<()> {
    let space = module.space("space")?;
    space.put("echo", &space.get("out")?.value)?;
    let (there, back) = (module.pipe_reader("there")?, module.pipe_writer("back")?);
    while let Some(message) = there.receive()? {
        back.send(&message)?;
    }
    let contents = fs::read(file).and_then(|contents| fs::remove_file(file).map(|()| contents));
    Ok(back.send(&contents.context("the file is not on this host")?)?)
}
