//! The directory's CSL files and profiles.

use anyhow::{Result, ensure};
use maud::{Markup, html};
use sng_perf::report::Report;
use sng_plan::Application;
use sng_record::Profile;

use super::frame::frame;
use crate::console::Console;
use crate::directory::has_extension;
use crate::graph::Graph;
use crate::limits::{DEPTH, ENTRIES, PREVIEWS};
use crate::request::{Fields, Reply};

const NEW_FILE: &str = "\
configuration: farm;

m: master
  -> f: tasks (type = ts)
  -> m: worker (type = slave)
  -> f: results (type = ts)
  -> m: master;
";

pub fn page(console: &Console, _: &Fields) -> Result<Reply> {
    let listing = console.directory.list();
    let body = html! {
        header {
            h1 { "Applications" } span.note { (console.directory.root().display()) }
            form.actions method="post" action=(console.link("/applications", &[])) {
                input name="file" required placeholder="name.csl" aria-label="The new file's name";
                button { "New" }
            }
        }
        @if listing.applications.is_empty() {
            p.note { "There is no CSL file here, down to " (DEPTH) " levels of folders." }
        }
        @if listing.is_cut_short {
            p.note { "Only " (ENTRIES) " files were looked at. Start the console further down." }
        }
        .cards { @for (index, file) in listing.applications.iter().enumerate() {
            a.card href=(console.link("/application", &[("file", file)])) {
                b { (file) }
                @if index < PREVIEWS { (preview(console, file)) }
            }
        } }
        @if !listing.profiles.is_empty() {
            h2 { "Reports" }
            ul { @for file in &listing.profiles {
                li { a href=(console.link("/report", &[("file", file)])) { (file) } }
            } }
        }
    };
    Ok(Reply::Html(frame(console, "/applications", "Applications", &body)))
}

fn preview(console: &Console, file: &str) -> Markup {
    let read = || anyhow::Ok(Application::parse(file, &console.directory.read_csl(file)?)?);
    match read() {
        Ok(it) => Graph::of_application(&it, None).draw_small(&console.layouts),
        Err(error) => html! { p.problem { (format!("{error:#}").lines().next().unwrap_or("")) } },
    }
}

pub fn create(console: &Console, fields: &Fields) -> Result<Reply> {
    let name = fields.get("file").trim();
    ensure!(!name.is_empty() && !name.ends_with('/'), "Give the file a name.");
    let file = if has_extension(name, "csl") { name.into() } else { format!("{name}.csl") };
    console.directory.create_csl(&file, NEW_FILE)?;
    Ok(Reply::Go(console.link("/application", &[("file", &file)])))
}

/// The page of `sng report --html`.
pub fn report(console: &Console, fields: &Fields) -> Result<Reply> {
    let name = fields.get("file");
    let profile = Profile::open_as(&console.directory.file(name)?, name)?;
    Ok(Reply::Report(Report::new(profile).html()))
}
