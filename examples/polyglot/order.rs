//! Collects the lengths, and sends them on in order, after their number.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let module = lil::Module::join()?;
    let (lengths, ordered) = (module.space("lengths")?, module.pipe_writer("ordered")?);

    let count: i32 = lengths.get("count")?.value_as()?;
    let mut all = Vec::new();
    for _ in 0..count {
        all.push(lengths.get("v*")?.value_as::<f64>()?);
    }
    all.sort_by(f64::total_cmp);

    ordered.send(&count.to_ne_bytes())?;
    for length in all {
        ordered.send(&length.to_ne_bytes())?;
    }
    Ok(())
}
