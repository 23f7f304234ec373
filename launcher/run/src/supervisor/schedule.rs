//! Which processes have started and ended, and which may start next.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use sng_plan::Plan;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Running,
    Ended,
}

/// The copies of one module, which all wait for the same writers.
struct Group {
    copies: Range<usize>,
    writers_left: usize,
}

pub struct Schedule {
    states: Vec<State>,
    running: BTreeSet<usize>,
    /// The processes that have ended, until they are collected.
    pub ends: Vec<usize>,
    groups: Vec<Group>,
    /// For each process, the groups that wait for its end.
    dependents: Vec<Vec<usize>>,
}

impl Schedule {
    pub fn new(plan: &Plan) -> Self {
        let mut dependents = vec![Vec::new(); plan.processes.len()];
        let (mut groups, mut first) = (Vec::new(), 0);
        for copies in plan.processes.chunk_by(|a, b| Arc::ptr_eq(&a.module, &b.module)) {
            let mut writers_left = 0;
            for writer in plan.waits_for(first) {
                dependents[writer].push(groups.len());
                writers_left += 1;
            }
            groups.push(Group { copies: first..first + copies.len(), writers_left });
            first += copies.len();
        }
        let (running, ends) = Default::default();
        Self { states: vec![State::Waiting; first], running, ends, groups, dependents }
    }

    /// Makes room for a process that has been added to the plan. It waits for none, and none for it.
    pub fn add(&mut self, process: usize) {
        let count = self.states.len().max(process + 1);
        self.states.resize(count, State::Waiting);
        self.dependents.resize(count, Vec::new());
    }

    /// The processes that have yet to start, and wait for no other.
    pub fn first(&self) -> Vec<usize> {
        let free = self.groups.iter().filter(|group| group.writers_left == 0);
        let free = free.flat_map(|group| group.copies.clone());
        free.filter(|&process| self.states[process] == State::Waiting).collect()
    }

    pub fn started(&mut self, process: usize) {
        self.states[process] = State::Running;
        self.running.insert(process);
    }

    /// Notes the end of a running process, and returns those that may now start.
    pub fn ended(&mut self, process: usize) -> Vec<usize> {
        self.states[process] = State::Ended;
        self.running.remove(&process);
        self.ends.push(process);
        let mut freed = Vec::new();
        for &group in &self.dependents[process] {
            let group = &mut self.groups[group];
            group.writers_left -= 1;
            if group.writers_left == 0 {
                freed.extend(group.copies.clone());
            }
        }
        freed
    }

    /// Notes the death of a running process that is to start again. It frees nobody.
    pub fn died(&mut self, process: usize) {
        self.states[process] = State::Waiting;
        self.running.remove(&process);
    }

    /// Whether others wait for this process's end.
    pub fn has_dependents(&self, process: usize) -> bool {
        !self.dependents[process].is_empty()
    }

    pub fn has_ended(&self, process: usize) -> bool {
        self.states[process] == State::Ended
    }

    pub fn is_running(&self, process: usize) -> bool {
        self.states.get(process) == Some(&State::Running)
    }

    pub fn any_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn running(&self) -> impl Iterator<Item = usize> {
        self.running.iter().copied()
    }
}
