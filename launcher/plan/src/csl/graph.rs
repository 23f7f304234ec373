//! What the statements mean: modules, objects and the arrows between them.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::ops::Range;

use super::lexer::Word;
use crate::diagnostic::{Problem, Warnings, listed, quoted};
use crate::limits::{ARGUMENT_BYTES, CONNECTIONS, MODULES, OBJECTS};
use crate::{Binding, Kind, Location, Module, Object};

/// What a group lists.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Modules,
    Objects,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Slave,
    Object(Kind),
}

/// The attributes that pass from one item of a comma list to the next.
#[derive(Default)]
pub struct Inherited<'a> {
    pub kind: Option<Type>,
    pub factor: Option<i32>,
    pub threshold: Option<i32>,
    pub debug: Option<u8>,
    pub stateless: Option<bool>,
    /// Each value, with the number in its key.
    pub args: Vec<(&'a str, OsString)>,
}

impl Inherited<'_> {
    /// An argument takes the place of an inherited one of its number, or else goes last.
    pub fn update(&mut self, stated: &Self) {
        self.kind = stated.kind.or(self.kind);
        self.factor = stated.factor.or(self.factor);
        self.threshold = stated.threshold.or(self.threshold);
        self.debug = stated.debug.or(self.debug);
        self.stateless = stated.stateless.or(self.stateless);
        let inherited = self.args.len();
        for argument in &stated.args {
            match self.args[..inherited].iter_mut().find(|(number, _)| *number == argument.0) {
                Some(old) => *old = argument.clone(),
                None => self.args.push(argument.clone()),
            }
        }
    }
}

/// One mention of a module or an object.
pub struct Item<'a> {
    pub name: Word<'a>,
    pub physical: Option<OsString>,
    pub location: Option<Location>,
    pub stated: Inherited<'a>,
}

#[derive(Default)]
pub struct Graph<'a> {
    pub modules: Vec<Module>,
    pub objects: Vec<Object>,
    pub module_named: HashMap<&'a str, usize>,
    pub object_named: HashMap<&'a str, usize>,
    /// Where each module is first mentioned.
    pub module_spans: Vec<Range<usize>>,
    pub synonyms: Vec<Vec<Word<'a>>>,
    pub default_debug: u8,
    object_spans: Vec<Range<usize>>,
    /// The modules that have no `debug` of their own.
    default_traced: Vec<usize>,
    /// Each arrow: the side that it starts from, its module and its object.
    arrows: HashSet<(Side, usize, usize)>,
    connections: usize,
    argument_bytes: usize,
}

impl<'a> Graph<'a> {
    /// The index of the item, which its first mention creates.
    pub fn mention(
        &mut self,
        side: Side,
        item: Item<'a>,
        attributes: &Inherited<'a>,
        warnings: &mut Warnings,
    ) -> Result<usize, Problem> {
        let named = if side == Side::Modules { &self.module_named } else { &self.object_named };
        let Some(&index) = named.get(item.name.text) else {
            return match side {
                Side::Modules => self.add_module(item, attributes),
                Side::Objects => self.add_object(item, attributes, warnings),
            };
        };
        if !self.agrees(side, index, &item) {
            warnings.add(&item.name.span, || {
                format!("the first mention of {} defines it; this differs", quoted(item.name.text))
            });
        }
        Ok(index)
    }

    fn agrees(&self, side: Side, index: usize, item: &Item<'a>) -> bool {
        let stated = &item.stated;
        let (physical, location, attributes_agree) = match side {
            Side::Modules => {
                let module = &self.modules[index];
                let agree = (stated.kind.is_none() || module.slave)
                    && stated.factor.is_none_or(|factor| factor == module.factor)
                    && stated.threshold.is_none_or(|value| value.max(1) == module.threshold)
                    && stated.debug.is_none_or(|debug| debug == module.debug)
                    && stated.stateless.is_none_or(|stateless| stateless == module.stateless)
                    && stated.args.iter().all(|(_, value)| module.args.contains(value));
                (&module.program, &module.location, agree)
            }
            Side::Objects => {
                let object = &self.objects[index];
                let agree = stated.kind.is_none_or(|kind| kind == Type::Object(object.kind));
                (&object.physical, &object.location, agree)
            }
        };
        attributes_agree
            && item.physical.as_ref().is_none_or(|name| name == physical)
            && (item.location.is_none() || item.location == *location)
    }

    fn add_module(&mut self, item: Item<'a>, attributes: &Inherited) -> Result<usize, Problem> {
        let index = self.modules.len();
        let Word { text: name, span } = item.name;
        if index == MODULES {
            return Err(Problem::new(span, format!("a file is limited to {MODULES} modules")));
        }
        let values = attributes.args.iter().map(|(_, value)| value);
        self.argument_bytes += values.clone().map(|v| size_of_val(v) + v.len()).sum::<usize>();
        if self.argument_bytes > ARGUMENT_BYTES {
            let limit = ARGUMENT_BYTES >> 20;
            let message = format!("the arguments of all modules are limited to {limit} MiB");
            return Err(Problem::new(span, message));
        }
        if attributes.debug.is_none() {
            self.default_traced.push(index);
        }
        self.modules.push(Module {
            name: name.into(),
            program: item.physical.unwrap_or_else(|| name.into()),
            location: item.location,
            slave: attributes.kind == Some(Type::Slave),
            stateless: attributes.stateless.unwrap_or(false),
            factor: attributes.factor.unwrap_or(0),
            inherits_factor: attributes.factor.unwrap_or(0) == 0,
            threshold: attributes.threshold.unwrap_or(1).max(1),
            debug: attributes.debug.unwrap_or(0),
            args: values.cloned().collect(),
            bindings: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
        });
        self.module_named.insert(name, index);
        self.module_spans.push(span);
        Ok(index)
    }

    fn add_object(
        &mut self,
        item: Item<'a>,
        attributes: &Inherited,
        warnings: &mut Warnings,
    ) -> Result<usize, Problem> {
        let index = self.objects.len();
        let Word { text: name, span } = item.name;
        if index == OBJECTS {
            return Err(Problem::new(span, format!("a file is limited to {OBJECTS} objects")));
        }
        let kind = if let Some(Type::Object(kind)) = attributes.kind { kind } else { Kind::File };
        if kind == Kind::Pipe && item.location.is_some() {
            warnings.add(&span, || "a pipe lives with its reader, whatever `exec_loc` says".into());
        }
        self.objects.push(Object {
            name: name.into(),
            kind,
            physical: item.physical.unwrap_or_else(|| name.into()),
            location: item.location,
            writers: Vec::new(),
            readers: Vec::new(),
        });
        self.object_named.insert(name, index);
        self.object_spans.push(span);
        Ok(index)
    }

    /// Draws an arrow from each of `left`, which lists `from`, to each of `right`.
    pub fn connect(
        &mut self,
        from: Side,
        left: &[usize],
        right: &[usize],
        arrow: Range<usize>,
    ) -> Result<(), Problem> {
        self.connections = self.connections.saturating_add(left.len().saturating_mul(right.len()));
        if self.connections > CONNECTIONS {
            return Err(Problem::new(
                arrow,
                format!("a file is limited to {CONNECTIONS} connections"),
            )
            .help("an arrow connects every item on its left with every item on its right"));
        }
        let (modules, objects) = if from == Side::Modules { (left, right) } else { (right, left) };
        for (&module, &object) in modules.iter().flat_map(|m| objects.iter().map(move |o| (m, o))) {
            if !self.arrows.insert((from, module, object)) {
                continue;
            }
            if from == Side::Modules {
                self.modules[module].writes.push(object);
                self.objects[object].writers.push(module);
            } else {
                self.modules[module].reads.push(object);
                self.objects[object].readers.push(module);
            }
        }
        Ok(())
    }

    pub fn writes(&self, module: usize, object: usize) -> bool {
        self.arrows.contains(&(Side::Modules, module, object))
    }

    pub fn reads(&self, module: usize, object: usize) -> bool {
        self.arrows.contains(&(Side::Objects, module, object))
    }

    /// Checks what only the whole file shows.
    pub fn check_objects(&self, warnings: &mut Warnings) -> Result<(), Problem> {
        for (object, span) in self.objects.iter().zip(&self.object_spans) {
            if object.kind == Kind::Pipe {
                self.check_pipe(object).map_err(|fault| {
                    Problem::new(span.clone(), format!("pipe {} {fault}", quoted(&object.name)))
                        .help("a pipe joins one writing module to one other reading module")
                })?;
            } else if object.readers.is_empty() && object.writers.is_empty() {
                warnings
                    .add(span, || format!("no module is connected to {}", quoted(&object.name)));
            }
        }
        Ok(())
    }

    /// Fills in each module's bindings, and what one statement leaves to another.
    pub fn finish(mut self, bindings: Vec<Vec<Binding>>) -> (Vec<Module>, Vec<Object>) {
        let shared_factor = self.modules.iter().map(|module| module.factor).find(|f| *f != 0);
        for (module, bindings) in self.modules.iter_mut().zip(bindings) {
            module.bindings = bindings;
            if module.inherits_factor {
                module.factor = shared_factor.unwrap_or(0);
            }
        }
        for index in self.default_traced {
            self.modules[index].debug = self.default_debug;
        }
        (self.modules, self.objects)
    }

    fn check_pipe(&self, pipe: &Object) -> Result<(), String> {
        for (role, ends) in [("writer", &pipe.writers), ("reader", &pipe.readers)] {
            let names = ends.iter().map(|&module| self.modules[module].name.as_str());
            match ends.len() {
                0 => return Err(format!("has no {role}")),
                1 => {}
                count => return Err(format!("has {count} {role}s: {}", listed(names))),
            }
        }
        if pipe.writers == pipe.readers {
            return Err(format!(
                "has {} at both ends",
                quoted(&self.modules[pipe.writers[0]].name)
            ));
        }
        Ok(())
    }
}
