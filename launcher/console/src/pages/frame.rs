//! What surrounds every page, and the files that it loads.

use anyhow::{Result, bail};
use maud::{DOCTYPE, Markup, html};

use crate::console::Console;
use crate::request::{Fields, Reply};

const STYLE: &str = include_str!("../../assets/style.css");

const SCRIPTS: [(&str, &str); 3] = [
    ("live.js", include_str!("../../assets/live.js")),
    ("editor.js", include_str!("../../assets/editor.js")),
    ("output.js", include_str!("../../assets/output.js")),
];

const TABS: [(&str, &str); 3] =
    [("Runs", "/"), ("Applications", "/applications"), ("Hosts", "/hosts")];

/// `tab` is the route of the part that the page belongs to.
pub fn frame(console: &Console, tab: &str, title: &str, body: &Markup) -> Markup {
    let asset = |name| console.link("/asset", &[("name", name)]);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Synergy" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href=(asset("style.css"));
                @for (name, _) in SCRIPTS { script type="module" src=(asset(name)) {} }
            }
            body {
                nav {
                    b { "Synergy" }
                    @for (name, route) in TABS {
                        a href=(console.link(route, &[]))
                            aria-current=[(route == tab).then_some("page")] { (name) }
                    }
                }
                main { (body) }
                p #notice role="alert" title="Click to dismiss" {}
            }
        }
    }
}

pub fn failure(console: &Console, text: &str) -> Markup {
    frame(console, "", "Not available", &html! { h1 { "Not available" } pre.problem { (text) } })
}

pub fn asset(_: &Console, fields: &Fields) -> Result<Reply> {
    let name = fields.get("name");
    match SCRIPTS.iter().find(|script| script.0 == name) {
        Some(&(_, script)) => Ok(Reply::File("text/javascript; charset=utf-8", script.into())),
        None if name == "style.css" => {
            let style = [sng_perf::page::STYLE, STYLE].concat();
            Ok(Reply::File("text/css; charset=utf-8", style.into()))
        }
        None => bail!("There is no such file."),
    }
}
