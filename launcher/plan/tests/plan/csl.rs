//! What CSL files mean, and how they are refused.

use sng_plan::limits::{ARGUMENTS, FILE_BYTES, MODULES, WARNINGS};
use sng_plan::{Access, Application, Kind, Options, Plan, Pool};

use crate::{mutated, parse, try_parse};

const RICH: &str = r#"configuration: rich; r_debug = 1;
f: input = "in put.dat" -> m: split (p1 = "é \"x\"" exec_loc = here::/opt) /* deals */
   -> f: left (type = pipe), right;
f: left -> m: one = sort (factor = 3) -> f: sorted, log (type = ts) -> m: many (type = slave);
f: right -> m: two = sort;
s: left, one.in; s: two.in, right;
"#;

fn opens(application: &Application, module: usize) -> Vec<(&str, &str, Access)> {
    let bindings = application.modules[module].bindings.iter();
    bindings
        .map(|b| (b.name.as_str(), application.objects[b.object].name.as_str(), b.access))
        .collect()
}

fn numbered(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let clean = Application::parse("a.csl", RICH.as_bytes()).unwrap();
    let utf16 = format!("\u{feff}{RICH}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 7] = [
        format!("\u{feff}{}\x1a", RICH.replace('\n', "\r\n")).into(),
        RICH.replace('\n', "\r").into(),
        RICH.replace(" -> ", "->").replace(" = ", "=").replace(": ", ":").into(),
        RICH.replace(" ->", "/** x **/->").replace(": ", " :\t").into(),
        RICH.replace("m:", "M:").replace("type = pipe", "TYPE = Pipe").replace("p1", "P1").into(),
        [b"/* Ren\xe9 */", RICH.as_bytes()].concat(),
        utf16,
    ];
    for variant in variants {
        assert_eq!(Application::parse("a.CSL", &variant).unwrap(), clean);
    }
}

#[test]
fn names_are_whole_and_may_be_keywords() {
    let application =
        parse("m: type = 7, a_rather_long_name_1, a_rather_long_name_2, m -> f: f, type;");
    assert_eq!(application.name, "app");
    let programs: Vec<_> = application.modules.iter().map(|module| &module.program).collect();
    assert_eq!(programs, ["7", "a_rather_long_name_1", "a_rather_long_name_2", "m"]);
    assert_eq!(opens(&application, 0), [("f", "f", Access::File), ("type", "type", Access::File)]);
}

#[test]
fn strings_hold_anything_and_arguments_keep_their_written_order() {
    let application = parse(
        r#"m: a = "my prog" (p3 = "" p1 = "$x; /* \"é\" */ \\ \n" p2 = -5 exec_loc = "::1"::"/a b");"#,
    );
    let module = &application.modules[0];
    assert_eq!(module.args, ["", "$x; /* \"é\" */ \\ \n", "-5"]);
    assert_eq!(
        (module.program.to_str(), module.directory()),
        (Some("my prog"), Some("/a b".as_ref()))
    );
}

#[test]
fn a_comma_list_hands_on_attributes_but_not_programs_or_places() {
    let application = parse(
        "m: a = x (type = slave threshold = 4 debug = 9 p1 = u p2 = v exec_loc = h::d), b (p1 = w p3 = z)
         -> f: d (type = ts), e; f: c -> m: r -> f: g;",
    );
    let (b, r) = (&application.modules[1], &application.modules[2]);
    assert_eq!((b.slave, b.threshold, b.debug, b.program.to_str().unwrap()), (true, 4, 3, "b"));
    assert_eq!((&b.location, b.args.join(" ".as_ref()).to_str().unwrap()), (&None, "w v z"));
    assert_eq!((r.slave, r.threshold, r.debug, r.args.len()), (false, 1, 0, 0));
    let kinds: Vec<_> = application.objects.iter().map(|object| object.kind).collect();
    assert_eq!(kinds, [Kind::Space, Kind::Space, Kind::File, Kind::File]);
}

#[test]
fn defaults_come_from_the_whole_file() {
    let application = parse(
        "m: a (threshold = 0); m: b (factor = 2147483647 debug = 0); m: c (factor = 5); r_debug = 2;",
    );
    let values: Vec<_> =
        application.modules.iter().map(|m| (m.factor, m.threshold, m.debug)).collect();
    assert_eq!(values, [(i32::MAX, 1, 2), (i32::MAX, 1, 0), (5, 1, 2)]);
}

#[test]
fn the_first_mention_wins_and_a_differing_one_is_pointed_out() {
    let application = parse("m: a = x -> f: t (type = ts);\nf: t (type = ts) -> m: a = y;");
    assert_eq!(application.modules[0].program, "x");
    assert_eq!(opens(&application, 0), [("t", "t", Access::Space)]);
    let expected = "dir/app.csl:3:24: warning: the first mention of `a` defines it; this differs";
    assert_eq!(Vec::from_iter(application.warnings.iter().map(ToString::to_string)), [expected]);
    let noisy = parse(&"m: a (type = grp);".repeat(100));
    assert_eq!(noisy.warnings.len(), WARNINGS + 1);
}

#[test]
fn synonym_statements_that_share_a_word_merge() {
    let application = parse(
        "m: a.b -> f: p (type = pipe) -> m: c -> f: q;
         s: a.b.out, link; s: other, c.in; s: p, other; s: link, other;",
    );
    assert_eq!(opens(&application, 0), [("out", "p", Access::PipeWriter)]);
    assert_eq!(opens(&application, 1), [("in", "p", Access::PipeReader), ("q", "q", Access::File)]);
    assert_eq!(application.warnings, []);
    assert!(
        parse("m: a -> f: x; s: x, b.in;").warnings[0].message.contains("`b.in` names no module")
    );
}

#[test]
fn errors_give_the_place_and_the_cause() {
    let cases = [
        ("m: a (tpye = slave);", 7, "did you mean `type`?"),
        ("m: a (type = salve);", 14, "did you mean `slave`?"),
        ("m: a (type = master);", 14, "a master is a module with no type"),
        ("r_debgu = 1;", 1, "did you mean `r_debug`?"),
        ("m: a (factor = 1, debug = 1);", 17, "not commas"),
        ("m: a (factor = 2147483648);", 16, "from 0 to 2147483647"),
        ("m: a (factor = -1);", 16, "whole number"),
        ("m: a (exec_loc = h);", 19, "expected `::`"),
        ("m: é -> m: b;", 9, "expected `f:`"),
        ("m: a -> f: x -> f: y;", 17, "expected `m:`"),
        ("m: a -> f: x\n\n", 13, "found the end of the file"),
        ("m: a; /* open", 7, "no `*/`"),
        ("// remark", 1, "a comment is written"),
        ("m: a = \"open;\n\";", 8, "no `\"` to end it"),
        ("m: a = \"\\q\";", 9, "unknown escape"),
        ("m: a = \"\\x00\";", 9, "expected a byte"),
        ("m: a = \"\\xf\";", 9, "expected a byte"),
        ("m: a = \"\";", 8, "empty string"),
        ("m: a = ~/x;", 8, "starts at home"),
        ("m: a = @x;", 8, "double quotes"),
        ("f: x;", 6, "expected a module"),
        ("m: a -> f: p (type = pipe);", 12, "pipe `p` has no reader"),
        ("m: a, b -> f: p (type = pipe) -> m: c;", 15, "has 2 writers: `a`, `b`"),
        ("m: a -> f: p (type = pipe) -> m: a;", 12, "at both ends"),
        ("m: a -> f: x, y; s: x, w; s: w, y;", 33, "`x` and `y` are two objects"),
        ("m: a -> f: x, y; s: x, a.y;", 24, "would know both `x` and `y` as `y`"),
        ("m: a -> f: x -> m: b -> f: y -> m: a;", 4, "`a` -> `x` -> `b` -> `y` -> `a`"),
    ];
    for (statements, column, text) in cases {
        let error = try_parse(statements).unwrap_err().to_string();
        let place = format!("dir/app.csl:2:{column}: error: ");
        assert!(error.starts_with(&place) && error.contains(text), "{statements}\n{error}");
    }
    let latin1 = Application::parse("a", b"configuration: a;\r\n\r\nm: a = \"\xe9\";").unwrap_err();
    assert_eq!((latin1.line, latin1.column), (3, 9));
}

#[test]
fn cycles_are_found_as_a_plain_search_finds_them() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut arrows =
            || -> Vec<_> { (0..4).map(|_| (random.usize(..4), random.usize(..3))).collect() };
        let (writes, reads) = (arrows(), arrows());
        let mut waits = [[false; 4]; 4];
        for ((writer, written), (reader, read)) in
            writes.iter().flat_map(|w| reads.iter().map(move |r| (w, r)))
        {
            waits[*reader][*writer] |= written == read && reader != writer;
        }
        for step in 0..64 {
            let (via, from, to) = (step / 16, step / 4 % 4, step % 4);
            waits[from][to] |= waits[from][via] && waits[via][to];
        }
        let text = numbered(4, "", |i| {
            format!(
                "m: m{} -> f: f{}; f: f{} -> m: m{};",
                writes[i].0, writes[i].1, reads[i].1, reads[i].0
            )
        });
        assert_eq!(try_parse(&text).is_err(), (0..4).any(|m| waits[m][m]), "{text}");
    }
}

#[test]
fn the_most_modules_parse_and_plan() {
    let chain = numbered(MODULES - 1, "", |i| format!("m: m{i} -> f: f{i} -> "));
    let synonyms = numbered(MODULES - 1, "", |i| format!("s:f{i},m{i}.o;"));
    let application = parse(&format!("{chain} m: last; {synonyms}"));
    let plan = Plan::new(&application, &Pool::local("here", 2), &Options::default()).unwrap();
    assert_eq!(plan.waits_for(MODULES - 1).collect::<Vec<_>>(), [MODULES - 2]);

    let half = |name: &str| numbered(MODULES / 2, ",", |i| format!("{name}{i}"));
    assert_eq!(
        parse(&format!("m: {} -> f: x -> m: {};", half("w"), half("r"))).modules.len(),
        MODULES
    );
}

#[test]
fn each_limit_is_refused_by_name() {
    let list = |count| numbered(count, ",", |i| format!("n{i}"));
    let cases = [
        (format!("m: {};", list(MODULES + 1)), "65536 modules"),
        (format!("m: {0} -> f: {0};", list(1025)), "1048576 connections"),
        (format!("m: {};", "x".repeat(256)), "255 bytes"),
        (
            format!("m: a ({});", numbered(ARGUMENTS + 1, " ", |i| format!("p{i}=x"))),
            "256 arguments",
        ),
        (format!("m: a (p1 = {}), {};", "x".repeat(100_000), list(1000)), "64 MiB"),
        (" ".repeat(FILE_BYTES), "4 MiB"),
    ];
    for (statements, limit) in cases {
        let error = try_parse(&statements).unwrap_err().to_string();
        assert!(error.contains(limit) && error.len() < 600, "{error}");
    }
}

#[test]
fn damaged_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut refused = 0;
    for _ in 0..5000 {
        match Application::parse("a", &mutated(RICH, &mut random)) {
            Ok(application) => {
                drop(Plan::new(&application, &Pool::local("here", 2), &Options::default()))
            }
            Err(error) => refused += usize::from(error.to_string().starts_with("a:")),
        }
    }
    assert!((1000..5000).contains(&refused), "{refused}");
}
