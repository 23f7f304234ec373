//! Choosing each object's home, once the processes have their hosts.

use std::ops::Range;

use super::{PlacementError, Placer};
use crate::{CONSOLE, Kind, Object, Placed, PlacedKind, Process};

impl Placer<'_> {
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
