//! The Fortran module, as gfortran understands it.

use std::collections::BTreeMap;

use super::assert_released;
use crate::support::{has, run};
use crate::toolkit::installed;

/// A module, one of its procedures or else nothing, and a name there.
type Place<'a> = (&'a str, &'a str, &'a str);

/// The compiler's tables: each symbol's fields, by their labels.
struct Symbols<'a>(BTreeMap<Place<'a>, BTreeMap<&'a str, &'a str>>);

#[test]
fn the_module_keeps_its_names_and_their_arguments() {
    let sandbox = installed();
    let mut gfortran = sandbox.command("gfortran");
    if !has("gfortran") {
        return;
    }
    gfortran.args(["-fsyntax-only", "-fdump-fortran-original", "kit/include/sng.f90"]);
    let dump = run(&mut gfortran).succeeds().stdout;
    let symbols = Symbols::parse(&dump);

    let is_visible = |name| symbols.0.contains_key(&("sng", "", name));
    let is_defined = |place| !symbols.field(place, "attributes").contains("USE-ASSOC");
    let definitions = symbols.0.keys().filter(|&&place @ (_, procedure, name)| {
        procedure.is_empty() && is_visible(name) && is_defined(place)
    });
    assert_released("fortran.txt", definitions.flat_map(|&place| symbols.entries(place)));
}

impl<'a> Symbols<'a> {
    fn parse(dump: &'a str) -> Self {
        let mut symbols = BTreeMap::<_, BTreeMap<_, _>>::new();
        let (mut module, mut procedure, mut place) = ("", "", None);
        for line in dump.lines() {
            let depth = line.len() - line.trim_start().len();
            let Some((label, value)) = line.split_once([':', '=']) else { continue };
            let name = || value.split('\'').nth(1).unwrap();
            match (label.trim(), depth) {
                ("procedure name", 0) => module = value.trim(),
                ("procedure name", 2) => procedure = value.trim(),
                ("symtree", 2) => place = Some((module, "", name())),
                ("symtree", 4) => place = Some((module, procedure, name())),
                ("symtree" | "code", _) => place = None,
                (label, _) => {
                    if let Some(place) = place {
                        symbols.entry(place).or_default().insert(label, value.trim());
                    }
                }
            }
        }
        Self(symbols)
    }

    fn field(&self, place: Place<'a>, label: &str) -> &'a str {
        self.0[&place].get(label).unwrap_or(&"")
    }

    /// A constant's value, or the signature of each procedure that goes by this name.
    fn entries(&self, place @ (module, _, name): Place<'a>) -> Vec<String> {
        let (attributes, value) = (self.field(place, "attributes"), self.field(place, "value"));
        // A derived type is listed by its constructor. The compiler makes up its other symbols.
        if attributes.starts_with("(MODULE") || !name.starts_with(|c: char| c.is_ascii_lowercase())
        {
            return Vec::new();
        }
        if !attributes.starts_with("(PROCEDURE") {
            return vec![format!("{name}: {} = {value}", self.describe(place))];
        }
        let signature = |specific| {
            let names = self.field((module, "", specific), "Formal arglist").split_whitespace();
            let argument = |it| format!("{it}: {}", self.describe((module, specific, it)));
            let arguments = Vec::from_iter(names.map(argument)).join(", ");
            let result = self.describe((module, "", specific));
            format!("{name}({arguments}) {result}").trim_end().to_owned()
        };
        match self.field(place, "Generic interfaces") {
            "" => vec![signature(name)],
            specifics => specifics.split_whitespace().map(signature).collect(),
        }
    }

    /// Such as `integer4(:) in optional`. A subroutine has no type.
    fn describe(&self, place: Place<'a>) -> String {
        let mut words = self.field(place, "type spec").trim_matches(['(', ')']).split(' ');
        let mut text = match words.next().unwrap() {
            "UNKNOWN" => String::new(),
            "DERIVED" => words.next().unwrap().into(),
            "CHARACTER" => "character".into(),
            number => number.to_lowercase() + words.next().unwrap(),
        };
        match self.field(place, "Array spec").trim_start_matches('(').split(' ').next().unwrap() {
            "" => {}
            "-1" => text += "(..)",
            rank => text += &format!("({})", vec![":"; rank.parse().unwrap()].join(",")),
        }
        for (attribute, word) in
            [("(IN)", " in"), ("(OUT)", " out"), ("(INOUT)", " inout"), ("OPTIONAL", " optional")]
        {
            text.extend(self.field(place, "attributes").contains(attribute).then_some(word));
        }
        text
    }
}
