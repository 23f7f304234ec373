//! One CSL file: its editor, its graph and its problems.

use anyhow::Result;
use maud::{Markup, html};
use sng_plan::{Application, Diagnostic};

use super::editor::{contents, store};
use super::frame::frame;
use super::start;
use crate::console::Console;
use crate::fingerprint::fingerprint;
use crate::graph::{Direction, Graph};
use crate::request::{Fields, Reply};
use crate::source;

pub fn page(console: &Console, fields: &Fields) -> Result<Reply> {
    let file = fields.get("file");
    let contents = console.directory.read_csl(file)?;
    let editable = source::editable(&contents);
    let choices = console.runs.last_choices(file);
    let (graph, problems) = examine(console, file, &contents, &choices);
    let link = |route| console.link(route, &[("file", file)]);
    let body = html! {
        form #application method="post" action=(link("/start")) data-check=(link("/check"))
            autocomplete="off" {
            header {
                h1 { (file) } span #unsaved.note {}
                // Enter in an option presses the first button.
                .actions {
                    button.main { "Run" }
                    button #save formaction=(link("/save")) disabled[editable.is_none()] { "Save" }
                }
            }
            (version(&fingerprint(&contents)))
            .workbench {
                div {
                    @if editable.is_none() {
                        p.note { "This file is not UTF-8, so saving it from here would damage it." }
                    }
                    #editor {
                        pre.gutter aria-hidden="true" {}
                        .sheet {
                            .marks aria-hidden="true" {} pre.mirror aria-hidden="true" {}
                            textarea name="text" wrap="off" spellcheck="false" aria-label=(file)
                                readonly[editable.is_none()] {
                                // HTML drops the line end that follows the tag.
                                "\n"
                                (editable.unwrap_or_else(|| String::from_utf8_lossy(&contents).into()))
                            }
                        }
                    }
                    (problems)
                }
                (graph.unwrap_or_else(|| html! { #graph {} }))
                div { (start::options(console, &choices)) }
            }
        }
    };
    Ok(Reply::Html(frame(console, "/applications", file, &body)))
}

/// What `sng conf` would say of the form. While there is an error, the page keeps its last graph.
pub fn check(console: &Console, form: &Fields) -> Result<Reply> {
    let (graph, problems) = examine(console, form.get("file"), &contents(console, form)?, form);
    Ok(Reply::Html(html! { (problems) (graph.unwrap_or_default()) }))
}

pub fn save(console: &Console, form: &Fields) -> Result<Reply> {
    Ok(Reply::Html(version(&store(console, form)?)))
}

fn version(fingerprint: &str) -> Markup {
    html! { input #version type="hidden" name="version" value=(fingerprint); }
}

/// The graph, unless the file has an error, and the problems.
fn examine(
    console: &Console,
    file: &str,
    contents: &[u8],
    choices: &Fields,
) -> (Option<Markup>, Markup) {
    let application = match Application::parse(file, contents) {
        Ok(application) => application,
        Err(error) => return (None, problems(&[placed("problem", &error)])),
    };
    let plan = start::place(console, file, &application, choices);
    let graph = Graph::of_application(&application, plan.as_ref().ok());
    let graph = html! { #graph { (graph.draw(&console.layouts, Direction::Down)) } };
    let (error, warnings) = match plan {
        Ok(plan) => (None, plan.warnings),
        Err(error) => (Some(html! { pre.problem { (format!("{error:#}")) } }), Vec::new()),
    };
    let in_file = application.warnings.iter().map(|warning| placed("warning", warning));
    let of_plan = warnings.iter().map(|warning| html! { pre.warning { (warning) } });
    (Some(graph), problems(&Vec::from_iter(error.into_iter().chain(in_file).chain(of_plan))))
}

fn problems(all: &[Markup]) -> Markup {
    html! { #problems aria-live="polite" { @for problem in all { (problem) } } }
}

/// With the place that the editor marks.
fn placed(kind: &str, problem: &Diagnostic) -> Markup {
    let Diagnostic { line, column, message, .. } = problem;
    html! { pre class=(kind) data-line=(line) data-column=(column) data-gist=(message) { (problem) } }
}
