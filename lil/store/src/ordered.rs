//! A space's entries sorted by one end of their names, for patterns that have no cursor.
//!
//! It is a treap whose nodes lie beside the entries. Each knows how many are below it and which of
//! those is the oldest, so a prefix or a suffix is found or counted in logarithmic time. It is made
//! when it is first wanted, and takes in new entries only when it is next asked.

use std::cmp::Ordering;

use sng_shm::{Word, shared};
use sng_wire::tasks::hash;

use crate::error::{Result, ensure};
use crate::log::Log;
use crate::memory::{Memory, halves, join, low, nth};
use crate::name::Name;

/// Far more than the depth of any sound tree.
const DEPTH: u32 = 200;

/// An entry's slot plus one, or zero for none.
type Link = u32;

shared! {
    pub(crate) struct Node {
        children: Word,
        /// The number of nodes from here down, and the oldest of them.
        summary: Word,
    }
}

shared! {
    pub(crate) struct OrderedHeader {
        /// That of the nodes, or zero.
        pub(crate) page: Word,
        pub(crate) root: Word,
        /// It holds the entries before this position, until they are dead.
        pub(crate) end: Word,
    }
}

impl OrderedHeader {
    /// Leaves no index, and returns the page of any that there was.
    pub(crate) fn forget(&self) -> u32 {
        let page = low(self.page.get());
        [&self.page, &self.root, &self.end].into_iter().for_each(|word| word.set(0));
        page
    }
}

/// The end that names are compared from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Prefix,
    Suffix,
}

impl Side {
    fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        match self {
            Self::Prefix => a.cmp(b),
            Self::Suffix => a.iter().rev().cmp(b.iter().rev()),
        }
    }

    /// Equal if the name has `end` at this side.
    fn compare_end(self, name: &[u8], end: &[u8]) -> Ordering {
        let len = name.len().min(end.len());
        self.compare(
            if self == Self::Prefix { &name[..len] } else { &name[name.len() - len..] },
            end,
        )
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Ordered<'a> {
    pub(crate) memory: &'a Memory,
    pub(crate) header: &'a OrderedHeader,
    pub(crate) side: Side,
    pub(crate) nodes: &'a [Node],
    pub(crate) log: Log<'a>,
    pub(crate) floor: u64,
}

fn priority(link: Link) -> u64 {
    hash(&link.to_le_bytes())
}

impl Ordered<'_> {
    fn link(self, position: u64) -> Link {
        low(self.log.slot(position) as u64) + 1
    }

    fn position(self, link: Link) -> u64 {
        let ahead = self.log.slot(u64::from(link).wrapping_sub(1).wrapping_sub(self.floor));
        self.floor.wrapping_add(ahead as u64)
    }

    fn name(self, link: Link) -> Result<Name> {
        self.log.entry(self.position(link)).place().name(self.memory)
    }

    fn children(self, link: Link) -> Result<[Link; 2]> {
        Ok(halves(nth(self.nodes, link.wrapping_sub(1))?.children.get()).into())
    }

    /// The number of nodes in a tree, and its oldest position.
    fn summary(self, link: Link) -> Result<(u32, u64)> {
        let Some(slot) = link.checked_sub(1) else { return Ok((0, u64::MAX)) };
        let (count, oldest) = halves(nth(self.nodes, slot)?.summary.get());
        Ok((count, self.position(oldest)))
    }

    fn adopt(self, link: Link, [left, right]: [Link; 2]) -> Result<Link> {
        let ((lefts, old_left), (rights, old_right)) = (self.summary(left)?, self.summary(right)?);
        let oldest = self.position(link).min(old_left).min(old_right);
        let node = nth(self.nodes, link.wrapping_sub(1))?;
        node.children.set(join(left, right));
        node.summary.set(join(lefts.wrapping_add(rights).wrapping_add(1), self.link(oldest)));
        Ok(link)
    }

    /// Which child of `tree` a node belongs under. A taken entry may have the name of a live one.
    fn way(self, tree: Link, link: Link, name: &[u8]) -> Result<usize> {
        Ok(self.side.compare(name, &self.name(tree)?).then(link.cmp(&tree)).is_gt().into())
    }

    fn root(self) -> Link {
        low(self.header.root.get())
    }

    pub(crate) fn insert(self, position: u64) -> Result<()> {
        let link = self.link(position);
        self.header.root.set(self.with(self.root(), link, &self.name(link)?, 0)?.into());
        Ok(())
    }

    fn with(self, tree: Link, link: Link, name: &[u8], depth: u32) -> Result<Link> {
        ensure(depth < DEPTH)?;
        if tree == 0 {
            return self.adopt(link, [0, 0]);
        }
        let (way, mut children) = (self.way(tree, link, name)?, self.children(tree)?);
        children[way] = self.with(children[way], link, name, depth + 1)?;
        if children[way] != link || priority(link) <= priority(tree) {
            return self.adopt(tree, children);
        }
        let mut its = self.children(link)?;
        children[way] = its[1 - way];
        its[1 - way] = self.adopt(tree, children)?;
        self.adopt(link, its)
    }

    /// The entry must still have its record.
    pub(crate) fn remove(self, position: u64) -> Result<()> {
        let link = self.link(position);
        self.header.root.set(self.without(self.root(), link, &self.name(link)?, 0)?.into());
        Ok(())
    }

    fn without(self, tree: Link, link: Link, name: &[u8], depth: u32) -> Result<Link> {
        ensure(depth < DEPTH)?;
        if tree == 0 {
            return Ok(0);
        }
        let mut children = self.children(tree)?;
        if tree == link {
            return self.merge(children, depth);
        }
        let way = self.way(tree, link, name)?;
        children[way] = self.without(children[way], link, name, depth + 1)?;
        self.adopt(tree, children)
    }

    fn merge(self, mut pair: [Link; 2], depth: u32) -> Result<Link> {
        ensure(depth < DEPTH)?;
        if pair.contains(&0) {
            return Ok(pair[0] | pair[1]);
        }
        let way = usize::from(priority(pair[1]) > priority(pair[0]));
        let (top, mut children) = (pair[way], self.children(pair[way])?);
        pair[way] = children[1 - way];
        children[1 - way] = self.merge(pair, depth + 1)?;
        self.adopt(top, children)
    }

    /// The number of names that have `end` at this side.
    pub(crate) fn count(self, end: &[u8]) -> Result<u32> {
        Ok(self.rank(end, Ordering::is_le)?.wrapping_sub(self.rank(end, Ordering::is_lt)?))
    }

    fn rank(self, end: &[u8], is_before: fn(Ordering) -> bool) -> Result<u32> {
        let (mut tree, mut rank, mut depth) = (self.root(), 0_u32, 0);
        while tree != 0 {
            depth += 1;
            ensure(depth < DEPTH)?;
            let ([left, right], name) = (self.children(tree)?, self.name(tree)?);
            tree = left;
            if is_before(self.side.compare_end(&name, end)) {
                (tree, rank) = (right, rank.wrapping_add(self.summary(left)?.0).wrapping_add(1));
            }
        }
        Ok(rank)
    }

    /// The oldest position whose name has `end`, and that `accepts` says so of. That is shown every
    /// such name until it accepts one, and then only older ones.
    pub(crate) fn oldest(
        self,
        end: &[u8],
        mut accepts: impl FnMut(u64, &[u8]) -> bool,
    ) -> Result<Option<u64>> {
        let (mut best, mut trees) = (u64::MAX, vec![self.root()]);
        let mut visits =
            self.header.end.get().wrapping_sub(self.floor).min(self.nodes.len() as u64);
        while let Some(tree) = trees.pop() {
            if self.summary(tree)?.1 >= best {
                continue;
            }
            ensure(visits > 0)?;
            visits -= 1;
            let ([left, right], name) = (self.children(tree)?, self.name(tree)?);
            match self.side.compare_end(&name, end) {
                Ordering::Less => trees.push(right),
                Ordering::Greater => trees.push(left),
                Ordering::Equal => {
                    if self.position(tree) < best && accepts(self.position(tree), &name) {
                        best = self.position(tree);
                    }
                    let is_left_older = self.summary(left)?.1 < self.summary(right)?.1;
                    trees.extend(if is_left_older { [right, left] } else { [left, right] });
                }
            }
        }
        Ok((best != u64::MAX).then_some(best))
    }
}
