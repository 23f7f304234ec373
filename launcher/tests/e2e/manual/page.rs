//! What a Markdown page holds for the tests.

use std::fs;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::repository;

const MARKS: [&str; 9] =
    ["file", "status", "timed", "varies", "needs", "except", "adding", "unrun", "no_run"];

#[derive(Default)]
pub struct Page {
    /// Its path in the repository.
    pub name: String,
    pub steps: Vec<Step>,
    /// Inline code.
    pub spans: Vec<String>,
    /// The targets of links and pictures.
    pub links: Vec<String>,
    pub headings: Vec<String>,
}

pub enum Step {
    Block(Block),
    Given(String),
    Cluster(String),
}

pub struct Block {
    pub line: usize,
    /// The words after the fence.
    info: String,
    pub text: String,
}

impl Block {
    pub fn language(&self) -> &str {
        self.info.split(' ').next().unwrap()
    }

    fn marks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.info.split_whitespace().skip(1).map(|it| it.split_once('=').unwrap_or((it, "")))
    }

    /// The value after `name=`, or an empty one after a bare `name`.
    pub fn mark(&self, name: &str) -> Option<&str> {
        self.marks().find(|mark| mark.0 == name).map(|mark| mark.1)
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.mark(name).into_iter().flat_map(|value| value.split(','))
    }

    pub fn unknown_mark(&self) -> Option<&str> {
        self.marks().map(|mark| mark.0).find(|name| !MARKS.contains(name))
    }

    /// What a user types, and the lines that are shown as its output.
    pub fn session(&self) -> (String, Vec<&str>) {
        let (mut typed, mut shown) = (String::new(), Vec::new());
        for line in self.text.lines() {
            match (self.language(), line.strip_prefix("$ ")) {
                ("console", Some(command)) => typed += &format!("{command}\n"),
                ("console", None) if !typed.ends_with("\\\n") => shown.push(line),
                ("console" | "sh", _) => typed += &format!("{line}\n"),
                _ => {}
            }
        }
        (typed, shown)
    }
}

impl Page {
    /// The whole manual, or the page that the variable `PAGE` names.
    pub fn all() -> Vec<Self> {
        if let Ok(name) = std::env::var("PAGE") {
            return vec![Self::read(&name)];
        }
        let entries = |dir: &'static str| {
            let entries = fs::read_dir(repository().join(dir)).unwrap();
            entries.map(move |it| format!("{dir}/{}", it.unwrap().file_name().display()))
        };
        let examples = entries("examples").flat_map(|it| [format!("{it}/README.md"), it]);
        let names = ["README.md".to_owned()].into_iter().chain(entries("docs")).chain(examples);
        let is_page = |name: &String| name.ends_with(".md") && repository().join(name).exists();
        names.filter(is_page).map(|name| Self::read(&name)).collect()
    }

    pub fn read(name: &str) -> Self {
        Self::parse(name, &fs::read_to_string(repository().join(name)).unwrap())
    }

    pub fn parse(name: &str, source: &str) -> Self {
        let mut page = Self { name: name.into(), ..Self::default() };
        // The text since the start of the last block or heading.
        let (mut info, mut text) = (String::new(), String::new());
        for (event, range) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
            let line = || source[..range.start].lines().count() + 1;
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(words))) => {
                    (info, text) = (words.to_string(), String::new());
                }
                Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::Heading { .. }) => {
                    (info, text) = Default::default();
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Text(more) | Event::Html(more) => text += &more,
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.to_string());
                }
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::End(TagEnd::CodeBlock) => {
                    let (info, text) = (info.clone(), text.clone());
                    page.steps.push(Step::Block(Block { line: line(), info, text }));
                }
                Event::End(TagEnd::HtmlBlock) => page.steps.extend(comment(&text, line())),
                _ => {}
            }
        }
        page
    }

    pub fn folder(&self) -> &Path {
        Path::new(&self.name).parent().unwrap()
    }

    /// The number of nodes, and then the options, of the cluster that it asks for.
    pub fn cluster(&self) -> Option<Vec<&str>> {
        self.steps.iter().find_map(|step| match step {
            Step::Cluster(words) => Some(words.split_whitespace().collect()),
            _ => None,
        })
    }
}

fn comment(html: &str, line: usize) -> Option<Step> {
    let (kind, text) = html.trim().strip_prefix("<!--")?.strip_suffix("-->")?.split_once(':')?;
    let text = format!("{}\n", text.trim());
    match kind.trim() {
        "run" => Some(Step::Block(Block { line, info: "sh".into(), text })),
        "given" => Some(Step::Given(text)),
        "cluster" => Some(Step::Cluster(text)),
        _ => None,
    }
}
