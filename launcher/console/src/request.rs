//! What a route is given, and what it answers.

use std::collections::HashMap;

use maud::Markup;

/// The fields of a request's query and of its form.
#[derive(Clone, Default)]
pub struct Fields(HashMap<String, String>);

impl Fields {
    pub fn add(&mut self, encoded: &[u8]) {
        self.0.extend(form_urlencoded::parse(encoded).into_owned());
    }

    pub fn find(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A missing field reads as a blank one.
    pub fn get(&self, name: &str) -> &str {
        self.find(name).unwrap_or_default()
    }

    pub fn only<'a>(&self, names: impl Iterator<Item = &'a str>) -> Self {
        Self(names.map(|name| (name.into(), self.get(name).into())).collect())
    }
}

pub enum Reply {
    /// A page or, in answer to a form, elements that replace those with the same ids.
    Html(Markup),
    /// A page of `sng report`, which brings its own styles.
    Report(String),
    /// A media type and contents.
    File(&'static str, Vec<u8>),
    /// The address to go to.
    Go(String),
}

impl Reply {
    /// The answer to a form whose effect the page's next refresh shows.
    pub fn done() -> Self {
        Self::Html(Markup::default())
    }
}
