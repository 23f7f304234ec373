//! A job in the terms of agents, daemons and tickets.

mod cast;
mod cluster;
mod joining;
mod links;
mod numbering;
mod offers;
mod processes;
mod replacing;
mod staging;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use sng_agent::protocol::{self, DaemonKind, Launch, Preparation, Program};
use sng_plan::{Access, Placed, PlacedKind, Process};
use sng_wire::Secret;
use sng_wire::control::{self, Branch, Setup};
use sng_wire::journal::{Death, Role};
use sng_wire::net::Endpoint;
use sng_wire::ticket::{self, Ticket};

use self::links::Links;
pub use self::numbering::number;
use self::offers::Offers;
pub use self::processes::roles;
use crate::network::Survey;
use crate::{Job, Transport};

/// One daemon. Its identity is its index in [`Layout::daemons`].
pub struct Daemon {
    pub host: usize,
    pub kind: DaemonKind,
    /// Indexes into the plan's objects.
    pub objects: Vec<usize>,
    /// The same for the spaces that it has a branch of, with their branches.
    pub branches: BTreeMap<usize, Branch>,
    clients: usize,
}

pub struct Layout {
    pub job: Job,
    pub daemons: Vec<Daemon>,
    pub secret: Secret,
    /// For each host, the daemons that hold its objects.
    keepers: HashMap<(usize, DaemonKind), usize>,
    /// For each object, its daemon and its index there.
    homes: Vec<(usize, usize)>,
    /// For each host, its distinct programs.
    programs: Vec<Vec<Program>>,
    /// For each process, an index into its host's programs.
    program_of: Vec<usize>,
    /// The same for the job's command, by the hosts that have slaves.
    commands: HashMap<usize, usize>,
    offers: Offers,
    pub links: Links,
    survey: Survey,
    /// In a run that recovers, the daemon that has all spaces, pipes and journals.
    pub home: Option<usize>,
    /// For each process.
    pub roles: Vec<Role>,
    /// For each process, how many times it has been replaced.
    pub attempts: Vec<u32>,
    /// The last of each process that has had one.
    pub deaths: HashMap<usize, Death>,
    /// For each host, the processes that the plan gave it.
    planned_loads: Vec<usize>,
    /// The hosts and the processes from these on have joined the run.
    first_guest: usize,
    first_joiner: usize,
}

impl Layout {
    pub fn new(job: Job, secret: Secret) -> Self {
        let programs = vec![Vec::new(); job.plan.hosts.len()];
        let (daemons, keepers, homes, program_of, links, survey) = Default::default();
        let (roles, planned_loads) = (roles(&job), processes::loads(&job.plan));
        let attempts = vec![0; roles.len()];
        let mut layout = Self {
            first_guest: job.plan.hosts.len(),
            first_joiner: roles.len(),
            job,
            daemons,
            secret,
            keepers,
            homes,
            programs,
            program_of,
            commands: HashMap::new(),
            offers: Offers::default(),
            links,
            survey,
            home: None,
            roles,
            attempts,
            deaths: HashMap::new(),
            planned_loads,
        };
        layout.assign_objects();
        layout.assign_programs();
        layout.assign_home();
        layout.assign_entrances();
        layout.assign_links();
        layout
    }

    /// Adds a daemon, and returns its identity.
    fn add_daemon(&mut self, host: usize, kind: DaemonKind) -> usize {
        let (objects, branches) = Default::default();
        self.daemons.push(Daemon { host, kind, objects, branches, clients: 0 });
        self.daemons.len() - 1
    }

    /// The one that holds a host's objects of this kind, or would.
    fn daemon_on(&mut self, host: usize, kind: DaemonKind) -> usize {
        let known = self.keepers.get(&(host, kind)).copied();
        let daemon = known.unwrap_or_else(|| self.add_daemon(host, kind));
        self.keepers.insert((host, kind), daemon);
        daemon
    }

    fn assign_objects(&mut self) {
        for index in 0..self.job.plan.objects.len() {
            let Placed { host, ref kind, .. } = self.job.plan.objects[index];
            let is_file = matches!(kind, PlacedKind::File { .. });
            let daemon =
                self.daemon_on(host, if is_file { DaemonKind::Fah } else { DaemonKind::Tsh });
            self.homes.push((daemon, self.daemons[daemon].objects.len()));
            self.daemons[daemon].objects.push(index);
        }
    }

    /// A host's own `tsh` relays for its modules, except where one machine stands for two.
    fn assign_links(&mut self) {
        let as_if_remote = self.job.transport == Transport::Tcp;
        for process in 0..self.job.plan.processes.len() {
            let Process { host, module, .. } = self.job.plan.processes[process].clone();
            let mut connected = BTreeSet::new();
            let space =
                |it: &sng_plan::Binding, object| (it.access == Access::Space).then_some(object);
            let uses = module.bindings.iter().map(|binding| {
                let (daemon, object) = self.homes[binding.object];
                (daemon, space(binding, object))
            });
            for (daemon, space) in Vec::from_iter(uses.chain(self.home.map(|home| (home, None)))) {
                if !as_if_remote && self.daemons[daemon].host == host {
                    connected.insert((daemon, daemon));
                    continue;
                }
                let near =
                    self.links.relays.get(&host).copied().unwrap_or_else(|| match as_if_remote {
                        true => self.add_daemon(host, DaemonKind::Tsh),
                        false => self.daemon_on(host, DaemonKind::Tsh),
                    });
                let far = self.daemon_on(self.daemons[daemon].host, DaemonKind::Tsh);
                self.links.relays.insert(host, near);
                self.links.add((near, far), daemon, space.filter(|_| self.job.batch));
                connected.extend([(near, near), (near, daemon)]);
                connected.extend(
                    [(far, daemon), (daemon, daemon)].into_iter().filter(|_| far != daemon),
                );
            }
            connected.into_iter().for_each(|(daemon, _)| self.daemons[daemon].clients += 1);
        }
        (0..self.daemons.len()).for_each(|daemon| self.assign_branches(daemon));
    }

    fn assign_branches(&mut self, daemon: usize) {
        let (links, own) = (self.links_of(daemon), number(self.daemons[daemon].objects.len()));
        for (at, space, branch) in links.branches(own) {
            let object =
                self.daemons[links.neighbours[at].identity as usize].objects[space as usize];
            self.daemons[daemon].branches.insert(object, branch);
        }
        self.daemons[daemon].clients += links.neighbours.len();
    }

    /// The daemon that may still hold puts of a process that has ended.
    pub fn logger_of(&self, process: usize) -> Option<usize> {
        let relay = self.links.relays.get(&self.job.plan.processes[process].host);
        relay.copied().filter(|_| self.job.batch && self.roles[process] != Role::Joiner)
    }

    fn assign_programs(&mut self) {
        let mut known = HashMap::new();
        for process in &self.job.plan.processes {
            let Process { host, module, displaced, .. } = process;
            let programs = &mut self.programs[*host];
            let key = (host, &module.program, module.directory(), displaced);
            self.program_of.push(*known.entry(key).or_insert_with(|| {
                programs.push(program(process, &self.job.program_directory));
                programs.len() - 1
            }));
            if let Some(path) = self.job.command.as_ref().filter(|_| module.slave) {
                self.commands.entry(*host).or_insert_with(|| {
                    programs.push(command(path));
                    programs.len() - 1
                });
            }
        }
    }

    /// The daemons that hold those of a process's objects that it has a chosen kind of access to.
    pub fn daemons_of(&self, process: usize, chosen: impl Fn(Access) -> bool) -> Vec<usize> {
        let bindings = self.job.plan.processes[process].module.bindings.iter();
        let bindings = bindings.filter(|binding| chosen(binding.access));
        let mut daemons: Vec<_> = bindings.map(|binding| self.homes[binding.object].0).collect();
        daemons.sort_unstable();
        daemons.dedup();
        daemons
    }

    /// Those that hold a process's objects or its journal, ascending.
    pub fn daemons_used(&self, process: usize) -> Vec<usize> {
        let holders = self.daemons_of(process, |_| true);
        BTreeSet::from_iter(holders.into_iter().chain(self.home)).into_iter().collect()
    }

    pub fn preparation(&self, host: usize) -> Preparation {
        let daemons = self.daemons.iter().enumerate().filter(|(_, daemon)| daemon.host == host);
        let plan = &self.job.plan;
        let own = || (0..plan.processes.len()).filter(|&it| plan.processes[it].host == host);
        let programs = if self.job.debug { Vec::new() } else { self.programs(host) };
        Preparation {
            directory: self.job.working_directory.clone().into(),
            environment: self.environment(host),
            remote: self.remote(host),
            grace: self.job.grace,
            starts_late: self.home.is_some() || own().any(|it| plan.waits_for(it).next().is_some()),
            cast: self.cast(host),
            ulimits: self.ulimits(host),
            staged: self.staged(host, &programs),
            programs,
            modules: own().count(),
            daemons: daemons.map(|(identity, daemon)| self.describe(identity, daemon)).collect(),
        }
    }

    fn describe(&self, identity: usize, daemon: &Daemon) -> protocol::Daemon {
        let mut files = HashMap::new();
        let setup = Setup {
            secret: self.secret.clone(),
            identity: number(identity),
            links: self.links_of(identity),
            io: self.job.io,
            memory_limit: self.job.memory_limit,
            processors: self.job.plan.processors,
            copies: if daemon.kind == DaemonKind::Fah { self.copies() } else { Vec::new() },
            objects: daemon.objects.iter().map(|&object| self.object(object, &mut files)).collect(),
            journaling: self.journaling(identity),
        };
        protocol::Daemon { kind: daemon.kind, clients: daemon.clients, setup }
    }

    /// The sets of processes that do the same work on files: the copies of a slave, and modules
    /// that a CSL file lists one by one with the same program, arguments and inputs.
    fn copies(&self) -> Vec<Vec<u32>> {
        let (plan, mut sets) = (&self.job.plan, BTreeMap::<_, Vec<_>>::new());
        let is_file = |&&it: &&usize| matches!(plan.objects[it].kind, PlacedKind::File { .. });
        for (index, Process { module, .. }) in plan.processes.iter().enumerate() {
            let inputs = Vec::from_iter(module.reads.iter().filter(is_file));
            sets.entry((&module.program, &module.args, inputs)).or_default().push(number(index));
        }
        sets.into_values().filter(|set| set.len() > 1).collect()
    }

    /// `files` has the numbers of its daemon's earlier files, by path.
    fn object(&self, object: usize, files: &mut HashMap<PathBuf, u32>) -> control::Object {
        let placed @ Placed { name, kind, .. } = &self.job.plan.objects[object];
        let kind = match kind {
            PlacedKind::Space => control::Kind::Space,
            PlacedKind::Pipe { writer, reader } => {
                control::Kind::Pipe { writer: number(*writer), reader: number(*reader) }
            }
            PlacedKind::File { .. } => {
                let path = file_path(&self.job, placed).unwrap_or_default();
                let number = *files.entry(path.clone()).or_insert(number(object));
                control::Kind::File { path: path.into(), number }
            }
        };
        control::Object { name: name.clone(), kind }
    }

    /// The order that starts a process.
    pub fn launch(&self, process: usize) -> Result<Launch, ticket::Error> {
        let Process { name, rank, module, host, .. } = &self.job.plan.processes[process];
        let daemons = self.daemons_used(process);
        let logger = self.logger_of(process).map(|it| &self.daemons[it]);
        let bind = |binding: &sng_plan::Binding| {
            let (daemon, object) = self.homes[binding.object];
            ticket::Binding {
                name: binding.name.clone(),
                access: access(binding.access),
                daemon: daemons.partition_point(|&other| other < daemon),
                object: number(object),
                branch: logger.and_then(|it| it.branches.get(&binding.object)).copied(),
            }
        };
        let recovery = self.recovery_of(process, &daemons);
        // A master that is linked with an older library can still run, though not be replaced.
        let is_required = recovery.is_some_and(|it| it.role != Role::Master || it.is_durable);
        let (args, arg_bytes) = ticket::arguments(&module.args);
        let ticket = Ticket {
            format: if is_required { ticket::RECOVERY_FORMAT } else { ticket::FORMAT },
            secret: self.secret.clone(),
            module: number(process),
            name: name.clone(),
            rank: number(*rank).cast_signed(),
            processors: number(self.job.plan.processors).cast_signed(),
            factor: module.factor,
            threshold: module.threshold,
            debug: module.debug,
            args,
            arg_bytes,
            daemons: daemons.iter().map(|&it| self.endpoint(*host, it)).collect(),
            objects: module.bindings.iter().map(bind).collect(),
            relay: self.links.relays.get(host).map(|&it| Endpoint::local(&self.secret, number(it))),
            batch: false,
            spare_spaces: self.job.spare_spaces,
            recovery,
            predecessor: self.deaths.get(&process).cloned(),
        };
        Ok(Launch {
            module: number(process),
            rank: *rank,
            is_worker: self.is_worker(process),
            program: self.program_of[process],
            command: self.commands.get(host).copied().filter(|_| module.slave),
            ticket: ticket.encode()?,
            pipe_ends: ticket.objects.iter().filter(|it| it.access.is_pipe()).count(),
            has_readers: false,
            args: module.args.clone(),
            must_term: self.is_worker(process)
                && self.job.recovery.as_ref().is_some_and(|it| it.workers_must_term),
            takes_input: false,
            prompts: false,
            tag: self.tag(),
        })
    }

    /// `NAME on HOST`.
    pub fn process_title(&self, process: usize) -> String {
        let Process { name, module, host, .. } = &self.job.plan.processes[process];
        let host = self.host_name(*host);
        if module.program == **name {
            format!("{name} on {host}")
        } else {
            format!("{name} (program {}) on {host}", module.program.display())
        }
    }

    /// The same for a number that a daemon reports, which may be no process's.
    pub fn reported_title(&self, process: usize) -> String {
        if process < self.job.plan.processes.len() {
            self.process_title(process)
        } else {
            "a module".into()
        }
    }

    /// `tsh on HOST`.
    pub fn daemon_title(&self, daemon: usize) -> String {
        let Daemon { kind, host, .. } = self.daemons[daemon];
        format!("{} on {}", kind.name(), self.host_name(host))
    }

    pub fn host_name(&self, host: usize) -> &str {
        &self.job.plan.hosts[host].name
    }
}

pub fn program(process: &Process, beside_csl: &Path) -> Program {
    let name = &process.module.program;
    let mut directories = Vec::from_iter(process.module.directory().map(Path::new));
    if directories.is_empty() || process.displaced {
        directories.extend([beside_csl, Path::new("bin")]);
    }
    let candidates = directories.iter().map(|directory| directory.join(name).into()).collect();
    Program { name: name.to_string_lossy().into(), candidates, original: None }
}

/// Its path stands for both of a program's usual places.
fn command(path: &Path) -> Program {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into();
    Program { name, candidates: vec![path.into(); 2], original: None }
}

/// Where a file object is on its host. A relative path starts at the user's home.
pub fn file_path(job: &Job, object: &Placed) -> Option<PathBuf> {
    let PlacedKind::File { physical, directory, .. } = &object.kind else { return None };
    Some(directory.as_ref().map_or(&*job.file_directory, Path::new).join(physical))
}

fn access(access: Access) -> ticket::Access {
    match access {
        Access::Space => ticket::Access::Space,
        Access::PipeReader => ticket::Access::PipeReader,
        Access::PipeWriter => ticket::Access::PipeWriter,
        Access::File => ticket::Access::File,
    }
}
