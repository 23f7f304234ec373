//! The sizes and habits of a random program, whatever it computes.

use sng_wire::journal::Role;

pub const MASTER: u32 = 0;

#[derive(Debug)]
pub struct Settings {
    /// Two modules that share a pipe follow the workers.
    pub has_stream: bool,
    pub workers: u32,
    /// Those of each worker.
    pub threads: u64,
    /// The longest value, in words.
    pub words: usize,
    pub is_stateless: bool,
    /// Whether the master commits, and whether the others do.
    pub commits: [bool; 2],
    /// The most workers that join each run.
    pub joiners: usize,
}

impl Settings {
    pub fn roles(&self) -> Vec<Role> {
        let others = self.workers as usize + 2 * usize::from(self.has_stream);
        let role = if self.is_stateless { Role::Stateless } else { Role::Worker };
        [vec![Role::Master], vec![role; others]].concat()
    }

    pub fn role_of(&self, module: u32) -> Role {
        self.roles().get(module as usize).copied().unwrap_or(Role::Joiner)
    }

    pub fn threads_of(&self, module: u32) -> u64 {
        if (1..=self.workers).contains(&module) || self.role_of(module) == Role::Joiner {
            self.threads
        } else {
            1
        }
    }

    pub fn seats(&self) -> u64 {
        u64::from(self.workers) * self.threads
    }

    /// Short values are mixed in with the long.
    pub fn words_of(&self, number: u64) -> usize {
        if number % 4 == 2 { 1 } else { self.words }
    }
}
