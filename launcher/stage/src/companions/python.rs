//! What a Python file imports, and the paths that it mentions. A name too many does no harm.

use std::path::PathBuf;

use super::source::{Need, Needs};

pub fn read(text: &[u8]) -> Needs {
    let text = String::from_utf8_lossy(text).replace("\r\n", "\n").replace("\\\n", " ");
    let computes_imports = text.contains("import_module") || text.contains("__import__");
    let mut needs = Needs { computes_imports, ..Needs::default() };
    let adds_roots = text.contains("sys.path") || text.contains("addsitedir");
    if adds_roots {
        needs.beside.push(Need::Root("..".into()));
    }
    let mut lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    while let Some(line) = lines.next() {
        for literal in literals(line) {
            if literal.starts_with("./") || literal.starts_with("../") {
                needs.in_directory.push(Need::Code((&literal).into()));
            }
            if adds_roots {
                let above = PathBuf::from("..").join(&literal);
                needs.beside.extend([(&literal).into(), above].map(Need::Root));
            }
            if computes_imports && is_dotted_name(&literal) {
                needs.imports.push(literal.split('.').collect());
            }
            needs.beside.push(Need::Code(literal.into()));
        }
        for statement in uncommented(line).split([';', ':']).map(str::trim) {
            let mut statement = statement.to_owned();
            let is_open = |it: &str| it.starts_with("from ") && it.contains('(');
            if is_open(&statement) && statement.contains("import") && !statement.contains(')') {
                for line in lines.by_ref().map(uncommented) {
                    statement.extend([" ", line]);
                    if line.contains(')') {
                        break;
                    }
                }
            }
            note_imports(&statement, &mut needs);
        }
    }
    needs
}

fn uncommented(line: &str) -> &str {
    line.split('#').next().unwrap_or(line)
}

fn is_dotted_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "._".contains(it))
}

/// A line's strings as relative paths, and then all of them joined, as `os.path.join` would.
fn literals(line: &str) -> Vec<String> {
    let quoted = line.split(['"', '\'']).skip(1).step_by(2);
    let tails = quoted.map(|it| it.rsplit('}').next().unwrap_or(it).trim_start_matches('/'));
    let mut found = Vec::from_iter(tails.filter(|it| !it.is_empty()).map(String::from));
    if found.len() > 1 {
        found.push(found.join("/"));
    }
    found
}

fn note_imports(statement: &str, needs: &mut Needs) {
    let spaced = statement.replace(['(', ')', ','], " ");
    let words = Vec::from_iter(spaced.split_whitespace());
    let (package, names) = match &words[..] {
        ["import", names @ ..] => ("", names),
        ["from", package, "import", names @ ..] => (*package, names),
        _ => return,
    };
    let dots = package.len() - package.trim_start_matches('.').len();
    let package =
        std::iter::repeat_n("..", dots.saturating_sub(1)).chain(package.split(['.', '/']));
    let package = PathBuf::from_iter(package.filter(|it| !it.is_empty()));
    let names = names.iter().filter(|name| is_dotted_name(name));
    let modules = names.map(|name| package.join(PathBuf::from_iter(name.split('.'))));
    for module in modules.chain([package.clone()]) {
        match dots {
            0 => needs.imports.push(module),
            _ => needs.beside.push(Need::Module(module)),
        }
    }
}
