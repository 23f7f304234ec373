//! The text that the editor's form brings.

use anyhow::Result;

use crate::console::Console;
use crate::request::Fields;
use crate::source;

/// Saves the form's text, and returns the file's new version.
pub fn store(console: &Console, form: &Fields) -> Result<String> {
    let change = |old: &[u8]| edited(form, old);
    console.directory.replace_csl(form.get("file"), form.get("version"), change)
}

/// What saving the form would leave in its file.
pub fn contents(console: &Console, form: &Fields) -> Result<Vec<u8>> {
    Ok(edited(form, &console.directory.read_csl(form.get("file"))?))
}

fn edited(form: &Fields, old: &[u8]) -> Vec<u8> {
    form.find("text").map_or_else(|| old.into(), |text| source::saved(text, old))
}
