//! A module starts after the other writers of the files it reads, so those must form no cycle.

use std::collections::HashMap;

use super::graph::Graph;
use crate::Kind;
use crate::diagnostic::{Problem, quoted};

/// Plays the run through. Counting each file's writers keeps this linear in the arrows, where
/// pairing each reader with each writer would not be.
pub fn check(graph: &Graph) -> Result<(), Problem> {
    let is_file = |object: &&usize| graph.objects[**object].kind == Kind::File;
    let mut writers_left: Vec<usize> = graph.objects.iter().map(|o| o.writers.len()).collect();
    let own_share = |module: usize, file: usize| usize::from(graph.writes(module, file));
    let awaited = |module: usize, writers_left: &[usize]| -> Vec<usize> {
        let files = graph.modules[module].reads.iter().filter(is_file).copied();
        files.filter(|&file| writers_left[file] > own_share(module, file)).collect()
    };
    let modules = 0..graph.modules.len();
    let mut files_left: Vec<_> = modules.clone().map(|m| awaited(m, &writers_left).len()).collect();
    let mut ready: Vec<usize> = modules.filter(|&module| files_left[module] == 0).collect();
    while let Some(ended) = ready.pop() {
        for &file in graph.modules[ended].writes.iter().filter(is_file) {
            writers_left[file] -= 1;
            if writers_left[file] > 1 {
                continue;
            }
            for &reader in &graph.objects[file].readers {
                if reader != ended && writers_left[file] == own_share(reader, file) {
                    files_left[reader] -= 1;
                    if files_left[reader] == 0 {
                        ready.push(reader);
                    }
                }
            }
        }
    }
    let Some(mut module) = files_left.iter().position(|left| *left > 0) else { return Ok(()) };

    // Each module that never started waits for another, so following them must come full circle.
    let mut path = Vec::new();
    let mut visited = HashMap::new();
    while !visited.contains_key(&module) {
        visited.insert(module, path.len());
        let file = awaited(module, &writers_left)[0];
        path.push((module, file));
        let mut writers = graph.objects[file].writers.iter().copied();
        module = writers.find(|&w| w != module && files_left[w] > 0).unwrap_or(module);
    }
    Err(cycle(graph, &path[visited[&module]..]))
}

/// `steps` holds each module with the file it waits for, which the next module writes.
fn cycle(graph: &Graph, steps: &[(usize, usize)]) -> Problem {
    const SHOWN: usize = 6;
    let first = steps[0].0;
    let mut route = quoted(&graph.modules[first].name);
    for &(module, file) in steps.iter().rev().take(SHOWN) {
        let (file, module) = (&graph.objects[file].name, &graph.modules[module].name);
        route += &format!(" -> {} -> {}", quoted(file), quoted(module));
    }
    let more = if steps.len() > SHOWN { " -> ..." } else { "" };
    Problem::new(graph.module_spans[first].clone(), format!("files form a cycle: {route}{more}"))
        .help("a file's reader starts after its writer ends; is `type = ts` or `type = pipe` missing?")
}
