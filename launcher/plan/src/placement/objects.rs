//! Choosing each object's home, once the processes have their hosts.

use std::ops::Range;

use super::placer::Placer;
use super::{Home, PlacementError};
use crate::diagnostic::listed;
use crate::{CONSOLE, Kind, Object, Placed, PlacedKind, Process};

impl Placer<'_> {
    /// Moves the spaces and pipes of a run that recovers to one host, and returns that.
    pub(super) fn gather(&mut self, placed: &mut [Placed]) -> Option<usize> {
        let is_declared = self.application.modules.iter().any(|module| module.stateless);
        let choice = self.options.home.or(is_declared.then_some(Home::WithFirst))?;
        let all = self.application.objects.iter().zip(placed);
        let (mut home, mut overruled) = ((choice == Home::Console).then_some(CONSOLE), Vec::new());
        for (object, placed) in all.filter(|(object, _)| object.kind != Kind::File) {
            placed.host = *home.get_or_insert(placed.host);
            let wanted = self.host_at(object.location.as_ref());
            if object.kind == Kind::Space && wanted.is_some_and(|host| host != placed.host) {
                overruled.push(object.name.as_str());
            }
        }
        let home = home.unwrap_or(CONSOLE);
        if !overruled.is_empty() {
            self.warnings.push(format!(
                "a run that recovers keeps all its spaces on {}, so exec_loc is ignored for {}",
                self.pool.hosts[home].name,
                listed(overruled.into_iter())
            ));
        }
        Some(home)
    }

    pub(super) fn place_object(
        &self,
        object: &Object,
        processes: &[Process],
        copies: &[Range<usize>],
    ) -> Result<Placed, PlacementError> {
        let modules = &self.application.modules;
        let located = self.host_at(object.location.as_ref());
        let (kind, host) = match object.kind {
            Kind::Space => {
                // A slave counts as many even when P is 1, so that the space stays with the master.
                let size = |side: &&Vec<usize>| -> usize {
                    side.iter()
                        .map(|&m| copies[m].len().max(1 + usize::from(modules[m].slave)))
                        .sum()
                };
                let sides = [&object.readers, &object.writers].into_iter();
                let smaller = sides.filter(|side| !side.is_empty()).min_by_key(size);
                let beside = smaller.map(|side| processes[copies[side[0]].start].host);
                (PlacedKind::Space, located.or(beside))
            }
            Kind::Pipe => {
                let end = |module: usize| match copies[module].len() {
                    1 => Ok(copies[module].start),
                    copies => Err(PlacementError::SharedPipe {
                        pipe: object.name.clone(),
                        slave: modules[module].name.clone(),
                        copies,
                    }),
                };
                let (writer, reader) = (end(object.writers[0])?, end(object.readers[0])?);
                (PlacedKind::Pipe { writer, reader }, Some(processes[reader].host))
            }
            Kind::File => {
                let directory = object.location.as_ref().map(|location| location.directory.clone());
                let directory = directory.filter(|directory| !directory.is_empty());
                let writers = object.writers.iter().map(|&m| copies[m].clone()).collect();
                (
                    PlacedKind::File { physical: object.physical.clone(), directory, writers },
                    located,
                )
            }
        };
        Ok(Placed { name: object.name.clone(), host: host.unwrap_or(CONSOLE), kind })
    }
}
