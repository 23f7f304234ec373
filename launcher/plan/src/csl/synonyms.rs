//! The names under which each module opens its objects.

use std::collections::HashMap;

use super::graph::Graph;
use super::lexer::Word;
use crate::diagnostic::{Problem, Warnings, quoted};
use crate::{Access, Binding, Kind};

/// For a module and an object: each local name, with the word that gave it.
type LocalNames<'a> = HashMap<(usize, usize), Vec<Word<'a>>>;

/// Each module's bindings.
pub fn bind(graph: &Graph, warnings: &mut Warnings) -> Result<Vec<Vec<Binding>>, Problem> {
    let locals = local_names(graph, warnings)?;
    (0..graph.modules.len()).map(|module| bind_module(graph, module, &locals)).collect()
}

fn bind_module(graph: &Graph, index: usize, locals: &LocalNames) -> Result<Vec<Binding>, Problem> {
    let module = &graph.modules[index];
    let only_written = module.writes.iter().filter(|&&object| !graph.reads(index, object));
    let mut bindings = Vec::new();
    let mut taken = HashMap::new();
    for &object in module.reads.iter().chain(only_written) {
        let access = match graph.objects[object].kind {
            Kind::Space => Access::Space,
            Kind::File => Access::File,
            Kind::Pipe if graph.reads(index, object) => Access::PipeReader,
            Kind::Pipe => Access::PipeWriter,
        };
        let names = match locals.get(&(index, object)) {
            Some(words) => words.iter().map(|word| (word.text, Some(&word.span))).collect(),
            None => vec![(graph.objects[object].name.as_str(), None)],
        };
        for (name, span) in names {
            if let Some((other, other_span)) = taken.insert(name, (object, span)) {
                let span = span.or(other_span).unwrap_or(&graph.module_spans[index]);
                let [first, second] = [other, object].map(|o| quoted(&graph.objects[o].name));
                let (module, name) = (quoted(&module.name), quoted(name));
                let message = format!("{module} would know both {first} and {second} as {name}");
                return Err(Problem::new(span.clone(), message));
            }
            bindings.push(Binding { name: name.into(), object, access });
        }
    }
    Ok(bindings)
}

fn local_names<'a>(graph: &Graph<'a>, warnings: &mut Warnings) -> Result<LocalNames<'a>, Problem> {
    let words = words_with_sets(&graph.synonyms);
    let mut object_of_set = HashMap::new();
    for (word, set) in &words {
        if let Some(&object) = graph.object_named.get(word.text)
            && let Some(other) = object_of_set.insert(*set, object)
        {
            let (first, second) = (quoted(&graph.objects[other].name), quoted(word.text));
            let message = format!("{first} and {second} are two objects, so they are no synonyms");
            return Err(Problem::new(word.span.clone(), message)
                .help("synonym statements that share a word form one set, with one object in it"));
        }
    }
    let mut locals = LocalNames::new();
    for (word, set) in words.iter().filter(|(word, _)| !graph.object_named.contains_key(word.text))
    {
        let Some(&object) = object_of_set.get(set) else {
            warnings
                .add(&word.span, || format!("no synonym of {} is an object", quoted(word.text)));
            continue;
        };
        // Module names may hold dots too, so any dot may be the one that ends the module's name.
        let meaning = word.text.match_indices('.').find_map(|(dot, _)| {
            let module = *graph.module_named.get(&word.text[..dot])?;
            let connected = graph.reads(module, object) || graph.writes(module, object);
            let local = &word.text[dot + 1..];
            (connected && !local.is_empty()).then_some((module, local))
        });
        if let Some((module, text)) = meaning {
            locals
                .entry((module, object))
                .or_default()
                .push(Word { text, span: word.span.clone() });
        } else if word.text.contains('.') {
            warnings.add(&word.span, || {
                let (word, object) = (quoted(word.text), quoted(&graph.objects[object].name));
                format!("{word} names no module that is connected to {object}")
            });
        }
    }
    Ok(locals)
}

/// Each distinct word, with a number that it shares with all its synonyms.
fn words_with_sets<'a, 's>(statements: &'s [Vec<Word<'a>>]) -> Vec<(&'s Word<'a>, usize)> {
    fn root(parents: &mut [usize], mut statement: usize) -> usize {
        while parents[statement] != statement {
            parents[statement] = parents[parents[statement]];
            statement = parents[statement];
        }
        statement
    }
    let mut parents: Vec<usize> = (0..statements.len()).collect();
    let mut first_statement = HashMap::new();
    let mut words = Vec::new();
    for (statement, members) in statements.iter().enumerate() {
        for word in members {
            let first = *first_statement.entry(word.text).or_insert_with(|| {
                words.push((word, statement));
                statement
            });
            let merged = root(&mut parents, first);
            parents[merged] = statement;
        }
    }
    words.into_iter().map(|(word, statement)| (word, root(&mut parents, statement))).collect()
}
