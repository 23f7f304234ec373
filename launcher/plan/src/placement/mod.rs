//! Choosing P, and a host for each process and object.

mod error;
mod objects;
mod options;
mod placer;
mod slaves;
mod slots;

pub use self::error::PlacementError;
pub use self::options::{Home, Options};
use self::placer::Placer;
use crate::diagnostic::{listed, quoted};
use crate::{Application, Plan, Pool};

impl Plan {
    /// Places `application` on `pool`.
    pub fn new(
        application: &Application,
        pool: &Pool,
        options: &Options,
    ) -> Result<Self, PlacementError> {
        let names = || application.modules.iter().map(|module| module.name.as_str());
        let mut named = options.factor.iter().chain(&options.threshold).flat_map(|it| &it.module);
        if let Some(name) = named.find(|name| !names().any(|known| known == *name)) {
            return Err(PlacementError::UnknownModule {
                name: quoted(name),
                known: listed(names()),
            });
        }
        let mut placer = Placer::new(application, pool, options)?;
        let (processors, mut hosts) = placer.place_slaves()?;
        placer.place_others(&mut hosts);
        let (processes, copies) = placer.processes(&hosts);
        let objects =
            application.objects.iter().map(|o| placer.place_object(o, &processes, &copies));
        let mut objects = objects.collect::<Result<Vec<_>, _>>()?;
        let home = placer.gather(&mut objects);
        placer.warn_of_unknown_hosts();
        Ok(Self {
            name: application.name.clone(),
            hosts: pool.hosts.clone(),
            processors,
            processes,
            objects,
            home,
            warnings: placer.warnings,
        })
    }
}
