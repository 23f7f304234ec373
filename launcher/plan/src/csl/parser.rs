//! The grammar. Each item and arrow goes into the graph as it is read.

use std::ffi::OsString;
use std::ops::Range;

use super::graph::{Graph, Inherited, Item, Side, Type};
use super::lexer::{Lexer, Token, Word};
use crate::diagnostic::{Problem, Warnings, quoted};
use crate::limits::{ARGUMENTS, NAME_BYTES};
use crate::{Kind, Location};

const SWITCHES: [&str; 3] = ["c_debug", "r_debug", "r_log"];
const ATTRIBUTES: [&str; 8] =
    ["type", "exec_loc", "storage_loc", "factor", "threshold", "debug", "mode", "stateless"];

pub fn parse<'a>(text: &'a str, warnings: &mut Warnings) -> Result<Graph<'a>, Problem> {
    let mut lexer = Lexer::new(text);
    let (token, span) = lexer.next()?;
    let mut parser =
        Parser { lexer, token, span, previous: 0..0, graph: Graph::default(), warnings };
    parser.header()?;
    while parser.token != Token::End {
        parser.statement()?;
    }
    if parser.graph.modules.is_empty() {
        return Err(parser.expected("a module, as in `m: master`"));
    }
    Ok(parser.graph)
}

struct Parser<'a, 'w> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    span: Range<usize>,
    previous: Range<usize>,
    graph: Graph<'a>,
    warnings: &'w mut Warnings,
}

impl<'a> Parser<'a, '_> {
    fn advance(&mut self) -> Result<(), Problem> {
        self.previous = self.span.clone();
        (self.token, self.span) = self.lexer.next()?;
        Ok(())
    }

    fn expected(&self, what: &str) -> Problem {
        let (found, span) = match &self.token {
            Token::Word(text) => (quoted(text), self.span.clone()),
            Token::Punctuation(text) => (quoted(text), self.span.clone()),
            Token::Quoted(_) => ("a quoted string".into(), self.span.clone()),
            Token::End => ("the end of the file".into(), self.previous.end..self.previous.end),
        };
        let problem = Problem::new(span, format!("expected {what}, found {found}"));
        match self.token {
            Token::Word(text) if text.starts_with("//") => {
                problem.help("a comment is written /* like this */")
            }
            _ => problem,
        }
    }

    fn expected_keyword(&self, what: &str, keywords: &[&str]) -> Problem {
        match self.token {
            Token::Word(text) => self.expected(what).suggest(text, keywords),
            _ => self.expected(what),
        }
    }

    /// The current word in lower case, or nothing if the token is no word.
    fn keyword(&self) -> String {
        match self.token {
            Token::Word(text) => text.to_ascii_lowercase(),
            _ => String::new(),
        }
    }

    fn accept(&mut self, mark: &'static str) -> Result<bool, Problem> {
        let present = self.token == Token::Punctuation(mark);
        if present {
            self.advance()?;
        }
        Ok(present)
    }

    fn require(&mut self, mark: &'static str, what: &str) -> Result<(), Problem> {
        if self.accept(mark)? { Ok(()) } else { Err(self.expected(what)) }
    }

    /// Passes the current keyword and the `=` or `:` that must follow it.
    fn pass_keyword(&mut self, mark: &'static str) -> Result<(), Problem> {
        let keyword = self.keyword();
        self.advance()?;
        self.require(mark, &format!("`{mark}` after {}", quoted(&keyword)))
    }

    fn name(&mut self, what: &str) -> Result<Word<'a>, Problem> {
        let text = match self.token {
            Token::Word(text) if !text.starts_with("//") || text.len() > 2 => text,
            Token::Quoted(_) => {
                let help = "a logical name is a plain word; write name = \"physical name\"";
                return Err(self.expected(what).help(help));
            }
            _ => return Err(self.expected(what)),
        };
        let span = self.span.clone();
        if text.len() > NAME_BYTES {
            return Err(Problem::new(span, format!("a name is limited to {NAME_BYTES} bytes")));
        }
        self.advance()?;
        Ok(Word { text, span })
    }

    fn value(&mut self, what: &str) -> Result<OsString, Problem> {
        let value = match &self.token {
            Token::Word(text) => text.into(),
            Token::Quoted(text) => text.clone(),
            _ => return Err(self.expected(what)),
        };
        self.advance()?;
        Ok(value)
    }

    fn filled_value(&mut self, what: &str) -> Result<OsString, Problem> {
        let value = self.value(what)?;
        if value.is_empty() {
            let message = format!("expected {what}, found an empty string");
            return Err(Problem::new(self.previous.clone(), message));
        }
        Ok(value)
    }

    fn integer(&mut self) -> Result<i32, Problem> {
        let number = self.keyword().parse().ok().filter(|number| *number >= 0);
        let number = number
            .ok_or_else(|| self.expected(&format!("a whole number from 0 to {}", i32::MAX)))?;
        self.advance()?;
        Ok(number)
    }

    fn switch(&mut self) -> Result<bool, Problem> {
        let Token::Word(digit @ ("0" | "1")) = self.token else {
            return Err(self.expected("0 or 1"));
        };
        self.advance()?;
        Ok(digit == "1")
    }

    fn trace_level(&mut self) -> Result<u8, Problem> {
        Ok(u8::try_from(self.integer()?).unwrap_or(u8::MAX).min(3))
    }

    fn header(&mut self) -> Result<(), Problem> {
        if self.keyword() != "configuration" {
            return Err(self.expected_keyword("`configuration: NAME;`", &["configuration"]));
        }
        self.pass_keyword(":")?;
        self.value("the application's name")?;
        self.require(";", "`;` after the application's name")
    }

    fn statement(&mut self) -> Result<(), Problem> {
        match self.keyword().as_str() {
            "m" | "f" => self.chain(),
            "s" => self.synonyms(),
            switch if SWITCHES.contains(&switch) => {
                self.pass_keyword("=")?;
                let level = self.trace_level()?;
                if switch == "r_debug" {
                    self.graph.default_debug = level;
                }
                self.require(";", "`;`")
            }
            _ => Err(self.expected_keyword("`m:`, `f:`, `s:` or a switch", &SWITCHES)),
        }
    }

    fn synonyms(&mut self) -> Result<(), Problem> {
        self.pass_keyword(":")?;
        let mut words = vec![self.name("an object's name or `module.local`")?];
        self.require(",", "`,` and a second name")?;
        loop {
            words.push(self.name("an object's name or `module.local`")?);
            if !self.accept(",")? {
                self.graph.synonyms.push(words);
                return self.require(";", "`,` or `;`");
            }
        }
    }

    fn chain(&mut self) -> Result<(), Problem> {
        let mut side = if self.keyword() == "m" { Side::Modules } else { Side::Objects };
        let mut left = self.group(side)?;
        let mut at_head = true;
        while self.accept("->")? {
            let arrow = self.previous.clone();
            let next = match (side, self.keyword().as_str()) {
                (Side::Modules, "f") => Side::Objects,
                (Side::Objects, "m") => Side::Modules,
                (Side::Objects, "f") if at_head => Side::Objects,
                (Side::Modules, _) => {
                    let help = "modules are connected through an object: m: a -> f: x -> m: b";
                    return Err(self.expected("`f:`").help(help));
                }
                (Side::Objects, _) => {
                    let help = "an object's arrow leads to modules: f: x -> m: b";
                    return Err(self.expected("`m:`").help(help));
                }
            };
            let right = self.group(next)?;
            if next == side {
                self.warnings.add(&arrow, || "an arrow between objects connects nothing".into());
            } else {
                at_head = false;
                self.graph.connect(side, &left, &right, arrow)?;
            }
            (side, left) = (next, right);
        }
        self.require(";", "`->`, `,` or `;`")
    }

    fn group(&mut self, side: Side) -> Result<Vec<usize>, Problem> {
        self.pass_keyword(":")?;
        let mut inherited = Inherited::default();
        let mut members = Vec::new();
        loop {
            let item = self.item(side, &mut inherited)?;
            members.push(self.graph.mention(side, item, &inherited, self.warnings)?);
            if !self.accept(",")? {
                return Ok(members);
            }
        }
    }

    fn item(&mut self, side: Side, inherited: &mut Inherited<'a>) -> Result<Item<'a>, Problem> {
        let (logical, physical) = match side {
            Side::Modules => ("a module's name", "a program's name"),
            Side::Objects => ("an object's name", "a file's name"),
        };
        let name = self.name(logical)?;
        let physical = if self.accept("=")? { Some(self.filled_value(physical)?) } else { None };
        let mut item = Item { name, physical, location: None, stated: Inherited::default() };
        if self.accept("(")? {
            while !self.accept(")")? {
                self.attribute(side, &mut item)?;
            }
        }
        inherited.update(&item.stated);
        if inherited.args.len() > ARGUMENTS {
            let message = format!("a module is limited to {ARGUMENTS} arguments");
            return Err(Problem::new(item.name.span, message));
        }
        Ok(item)
    }

    fn attribute(&mut self, side: Side, item: &mut Item<'a>) -> Result<(), Problem> {
        let (key, span) = (self.keyword(), self.span.clone());
        let number = match self.token {
            Token::Word(text) => text.strip_prefix(['p', 'P']),
            _ => None,
        };
        let number = number.filter(|n| !n.is_empty() && n.bytes().all(|b| b.is_ascii_digit()));
        if number.is_none() && !ATTRIBUTES.contains(&key.as_str()) {
            let problem = self.expected_keyword("an attribute or `)`", &ATTRIBUTES);
            return Err(match self.token {
                Token::Punctuation(",") => problem.help("blanks separate attributes, not commas"),
                _ => problem,
            });
        }
        self.pass_keyword("=")?;
        let stated = &mut item.stated;
        match (key.as_str(), number) {
            (_, Some(number)) => stated.args.push((number, self.value("an argument")?)),
            ("type", _) => stated.kind = self.kind(side)?.or(stated.kind),
            ("exec_loc", _) => item.location = Some(self.location()?),
            ("factor", _) => stated.factor = Some(self.integer()?),
            ("threshold", _) => stated.threshold = Some(self.integer()?),
            ("debug", _) => stated.debug = Some(self.trace_level()?),
            ("stateless", _) => stated.stateless = Some(self.switch()?),
            ("storage_loc", _) => drop(self.location()?),
            _ => drop(self.value("a mode")?),
        }
        let for_modules =
            number.is_some() || matches!(key.as_str(), "factor" | "threshold" | "stateless");
        if for_modules && side == Side::Objects {
            self.warnings.add(&span, || format!("{} has no effect on an object", quoted(&key)));
        }
        Ok(())
    }

    fn kind(&mut self, side: Side) -> Result<Option<Type>, Problem> {
        let keyword = self.keyword();
        let kind = match (side, keyword.as_str()) {
            (Side::Modules, "slave") => Some(Type::Slave),
            (Side::Objects, "ts") => Some(Type::Object(Kind::Space)),
            (Side::Objects, "pipe") => Some(Type::Object(Kind::Pipe)),
            (Side::Objects, "seq") => Some(Type::Object(Kind::File)),
            (_, "slave" | "ts" | "pipe" | "seq" | "grp" | "mdl") => {
                self.warnings.add(&self.span, || format!("`type = {keyword}` has no effect here"));
                None
            }
            (Side::Modules, "master") => {
                return Err(self.expected("`slave`").help("a master is a module with no type"));
            }
            (Side::Modules, _) => return Err(self.expected_keyword("`slave`", &["slave"])),
            (Side::Objects, _) => {
                return Err(self.expected_keyword("`ts`, `pipe` or `seq`", &["ts", "pipe", "seq"]));
            }
        };
        self.advance()?;
        Ok(kind)
    }

    fn location(&mut self) -> Result<Location, Problem> {
        let host = self.filled_value("a host")?.to_string_lossy().into();
        self.require("::", "`::` and a directory, as in `node1::/`")?;
        Ok(Location { host, directory: self.value("a directory")? })
    }
}
