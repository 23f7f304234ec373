//! From the bytes of a CSL file to an [`Application`].

mod graph;
mod lexer;
mod parser;
mod start_order;
mod synonyms;

pub use self::lexer::csl_string;
use crate::diagnostic::{Problem, Source, Warnings};
use crate::{Application, Diagnostic, Module, Object};

impl Application {
    /// Reads the contents of a CSL file. `path` names the application, and the file in messages.
    pub fn parse(path: &str, contents: &[u8]) -> Result<Self, Diagnostic> {
        let source = Source::new(path, contents)?;
        let mut warnings = Warnings::default();
        let (modules, objects) =
            read(&source.text, &mut warnings).map_err(|problem| source.error(problem))?;
        let file = path.rsplit('/').next().unwrap_or(path);
        let name = match file.rsplit_once('.') {
            Some((stem, extension)) if extension.eq_ignore_ascii_case("csl") => stem,
            _ => file,
        };
        Ok(Self { name: name.into(), modules, objects, warnings: source.warnings(warnings) })
    }
}

fn read(text: &str, warnings: &mut Warnings) -> Result<(Vec<Module>, Vec<Object>), Problem> {
    let graph = parser::parse(text, warnings)?;
    graph.check_objects(warnings)?;
    start_order::check(&graph)?;
    let bindings = synonyms::bind(&graph, warnings)?;
    Ok(graph.finish(bindings))
}
