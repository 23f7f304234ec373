//! From the bytes of a CSL file to an [`Application`].

mod graph;
mod lexer;
mod parser;
mod start_order;
mod synonyms;

pub use self::lexer::csl_string;
use crate::diagnostic::{Source, Warnings};
use crate::{Application, Diagnostic};

pub(crate) fn parse(path: &str, contents: &[u8]) -> Result<Application, Diagnostic> {
    let source = Source::new(path, contents)?;
    let mut warnings = Warnings::default();
    let (modules, objects) = parser::parse(&source.text, &mut warnings)
        .and_then(|graph| graph.finish(&mut warnings))
        .map_err(|problem| source.error(problem))?;
    let file = path.rsplit('/').next().unwrap_or(path);
    let name = match file.rsplit_once('.') {
        Some((stem, extension)) if extension.eq_ignore_ascii_case("csl") => stem,
        _ => file,
    };
    Ok(Application { name: name.into(), modules, objects, warnings: source.warnings(warnings) })
}
