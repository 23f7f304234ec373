//! The subcommands that were programs of their own in the original.

pub fn classic_names() -> impl Iterator<Item = &'static str> {
    "prun pcheck conf tsh cid cds sds kds addhost delhost shosts chosts dhosts uhost sfs".split(' ')
}
