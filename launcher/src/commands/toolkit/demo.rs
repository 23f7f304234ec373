//! `sng demo`: builds and runs the Mandelbrot example in a temporary directory.

use std::io::{self, Write};
use std::path::{self, Path};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};

use super::child::{catch_signals, exit_code, wait};
use super::{cc, files};

const PICTURE: &str = "mandelbrot.png";

pub fn run() -> Result<ExitCode> {
    let mut signals = catch_signals()?;
    let temporary = tempfile::tempdir().context("cannot make a temporary directory")?;
    let dir = &path::absolute(temporary.path())?;
    files::unpack_kit(dir)?;
    for file in files::EXTRAS {
        if let Some(name) = file.name.strip_prefix("apps/mandelbrot/") {
            files::replace(&dir.join(name), &file.contents()?, 0o666)?;
        }
    }

    for program in ["frclnt", "frwrk"] {
        let args = ["-O2", "-o", program, &format!("{program}.c")].map(Into::into);
        let mut compiler = cc::compiler(dir, &args)?;
        let child = compiler.current_dir(dir).spawn();
        let status = wait(child.with_context(|| cc::cannot_start(&compiler))?, &mut signals)?;
        if !status.success() {
            return Ok(exit_code(status));
        }
    }

    let mut prun = Command::new(env::current_exe()?);
    prun.args(["prun", "--local", "mandelbrot"]).current_dir(dir).stdin(Stdio::null());
    let status = wait(prun.spawn().context("cannot start `sng prun`")?, &mut signals)?;
    if status.success() {
        let png = ppm_to_png(&fs::read(dir.join("mandelbrot.ppm"))?)?;
        files::replace(&Path::new(".").join(PICTURE), &png, 0o666)?;
        let _ = writeln!(io::stdout(), "Wrote {PICTURE}");
    }
    Ok(exit_code(status))
}

/// Converts the picture as the example writes it: `P6`, the size and `255`, a line each.
fn ppm_to_png(ppm: &[u8]) -> Result<Vec<u8>> {
    let mut lines = ppm.splitn(4, |&byte| byte == b'\n');
    let (size, pixels) = lines.nth(1).zip(lines.nth(1)).context("the picture is cut short")?;
    let (width, height) =
        str::from_utf8(size)?.split_once(' ').context("the picture has no size")?;

    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width.parse()?, height.parse()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(png)
}
