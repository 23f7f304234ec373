//! Every link within the repository leads to a file, and to a heading if it names one.

use super::page::Page;
use crate::support::repository;

/// As GitHub makes it from a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { (&page.name).into() } else { page.folder().join(file) };
    let headings = || Page::read(target.to_str().unwrap()).headings;
    repository().join(&target).exists()
        && (fragment.is_empty() || headings().iter().any(|heading| anchor(heading) == fragment))
}

#[test]
fn none_is_broken() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let relative = page.links.iter().filter(|link| !link.contains("://"));
        let dead = relative.filter(|link| !leads_somewhere(&page, link));
        broken.extend(dead.map(|link| format!("{}: {link}", page.name)));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let listed = Page::read("README.md").links;
    let pages = Page::all().into_iter().map(|page| page.name);
    let unlisted: Vec<_> =
        pages.filter(|it| it.starts_with("docs/") && !listed.contains(it)).collect();
    assert!(unlisted.is_empty(), "{unlisted:?}");
}
