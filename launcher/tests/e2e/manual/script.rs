//! Turns a page's blocks into a bash script, and judges what it did.

use std::fs;

use super::page::{Block, Page, Step};
use super::transcript;
use crate::support::{Finished, Sandbox, has, repository};

/// The limit is below the tests' deadline, since `timeout` also stops what the script started.
pub const START: &str = "timeout 290 bash .page.sh";

/// Comes before the output of each block.
const SEPARATOR: char = '\x1e';

const HEADERS: &str = "#include <sng.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
                       #include <string.h>\n";

pub struct Script<'a> {
    page: &'a Page,
    blocks: Vec<&'a Block>,
}

impl<'a> Script<'a> {
    /// Writes the script that `START` runs.
    pub fn new(page: &'a Page, steps: &'a [Step], sandbox: &Sandbox) -> Self {
        let (mut text, mut blocks) = (include_str!("prelude.sh").to_owned(), Vec::new());
        let mut given = "";
        for step in steps {
            match step {
                Step::Given(declarations) => given = declarations,
                Step::Block(block) if has_its_tools(block) => {
                    let commands = commands(page, block, std::mem::take(&mut given));
                    text += &format!("printf '{SEPARATOR}'\n{commands}");
                    blocks.push(block);
                }
                _ => {}
            }
        }
        sandbox.write(".page.sh", text);
        Self { page, blocks }
    }

    pub fn judge(&self, finished: &Finished) {
        let outputs: Vec<_> = finished.stdout.split(SEPARATOR).skip(1).collect();
        let place = |block: &Block| format!("{}:{}", self.page.name, block.line);
        if !finished.status.success() || outputs.len() < self.blocks.len() {
            let (block, output) = self.blocks.iter().zip(&outputs).next_back().unwrap();
            panic!("{}: {}\n{}\nIt printed:\n{output}", place(block), finished.status, block.text);
        }
        for (block, output) in self.blocks.iter().zip(outputs) {
            if block.mark("varies").or(block.mark("unrun")).is_none() {
                let is_timed = block.mark("timed").is_some();
                if let Some(line) = transcript::missing(&block.session().1, output, is_timed) {
                    panic!("{}: it did not print\n{line}\nbut:\n{output}", place(block));
                }
            }
        }
    }
}

fn has_its_tools(block: &Block) -> bool {
    let compiler = match block.language() {
        "fortran" => Some("gfortran"),
        "python" => Some("python3"),
        _ => None,
    };
    block.list("needs").chain(compiler).all(has)
}

fn write(path: &str, text: &str) -> String {
    format!("cat >{path} <<'END OF BLOCK'\n{text}END OF BLOCK\n")
}

fn commands(page: &Page, block: &Block, given: &str) -> String {
    let (text, place) = (&block.text, format!("{}:{}", page.name, block.line));
    assert_eq!(block.unknown_mark(), None, "{place}");
    let check = |file: &str, text: &str, command: &str| {
        format!("(cd ~/.checks\n{}{command} {file})\n", write(file, text))
    };
    let cc = r#"sng cc -c -Wall -Wextra -Werror -I"$OLDPWD""#;
    let commands = match block.language() {
        "sh" | "console" if block.mark("unrun").or(block.mark("file")).is_some() => {
            check("block.sh", &block.session().0, "bash -n")
        }
        "sh" | "console" => shell(block),
        "c" if text.contains("main(") => check("block.c", text, cc),
        "c" => {
            let function = format!("{HEADERS}void fragment(void) {{\n{given}{text}}}\n");
            check("block.c", &function, &format!("{cc} -Wno-unused"))
        }
        "csl" if text.contains("configuration") => check("block.csl", text, "check_csl"),
        "csl" => check("block.csl", &format!("configuration: block;\n{text}"), "check_csl"),
        "fortran" => check("block.f90", text, "SNG_CC=gfortran sng cc -c -Wall -Werror"),
        "python" => check("block.py", text, "python3 -m py_compile"),
        "json" => {
            let parsed = serde_json::from_str::<serde_json::Value>(text);
            assert!(parsed.is_ok(), "{place}: {parsed:?}");
            String::new()
        }
        "rust" => {
            let library = fs::read_to_string(repository().join("lil/src/lib.rs")).unwrap();
            let inclusion = format!("include_str!(\"../../{}\")", page.name);
            assert!(library.contains(&inclusion), "{place}: rustdoc does not test it");
            String::new()
        }
        "text" | "ebnf" => {
            assert!(!text.lines().any(|it| it.starts_with("$ ")), "{place}: mark it `console`");
            String::new()
        }
        other => panic!("{place}: no test knows what to do with a block marked {other:?}"),
    };
    match block.mark("file") {
        Some(name) if text.starts_with("#!") => {
            format!("{commands}{}chmod +x {name}\n", write(name, text))
        }
        Some(name) => commands + &write(name, text),
        None => commands,
    }
}

fn shell(block: &Block) -> String {
    // `set -e` overlooks a failure on the left of `&&`.
    let checked = |line: &str| match line.contains(" && ") && !line.ends_with('\\') {
        true => format!("{line}\ntest $? = 0\n"),
        false => format!("{line}\n"),
    };
    let mut commands: String = block.session().0.lines().map(checked).collect();
    if let Some(status) = block.mark("status") {
        commands = format!("set +e\n(set -e\n{commands})\nended=$?\nset -e\n");
        commands += &format!("test $ended = {status}\n");
    }
    for name in block.list("except") {
        commands = format!("function {name} {{ :; }}\n{commands}unset -f {name}\n");
    }
    if let Some(flags) = block.mark("adding").map(|flags| flags.replace(',', " ")) {
        commands = format!("sng() {{ command sng \"$@\" {flags}; }}\n{commands}unset -f sng\n");
    }
    commands
}
