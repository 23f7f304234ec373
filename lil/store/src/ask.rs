//! What a get or a read wants of a match.

use crate::memory::{halves, join};

/// How much of a match is delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As much as the limit allows. A get still removes all of it.
    Cut,
    /// All of it or, past the limit, only its name and length. It then stays.
    Whole,
    /// Only that there is one.
    Notice,
    /// As much as the limit allows. The rest stays, in its place. It is for pipes.
    Part,
}

/// A get or a read, but for its pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ask {
    /// Whether it is a get.
    pub takes: bool,
    /// What it delivers.
    pub form: Form,
    /// The most bytes to deliver.
    pub limit: u32,
}

impl Ask {
    /// A get of a whole tuple.
    pub const GET: Self = Self { takes: true, form: Form::Cut, limit: u32::MAX };
    /// A look at whether anything matches.
    pub const NOTICE: Self = Self { takes: false, form: Form::Notice, limit: 0 };

    /// Whether it is given bytes of a value of this length.
    #[inline]
    pub fn accepts(self, len: usize) -> bool {
        match self.form {
            Form::Cut | Form::Part => true,
            Form::Whole => len <= self.limit as usize,
            Form::Notice => false,
        }
    }

    /// Whether it removes a tuple of this length.
    #[inline]
    pub fn removes(self, len: usize) -> bool {
        self.takes
            && (self.form == Form::Cut || self.form != Form::Notice && len <= self.limit as usize)
    }

    pub(crate) fn to_word(self) -> u64 {
        join(self.limit, (self.form as u32) << 1 | u32::from(self.takes))
    }

    pub(crate) fn from_word(word: u64) -> Self {
        let (limit, manner) = halves(word);
        let form = [Form::Cut, Form::Whole, Form::Notice, Form::Part][(manner >> 1) as usize % 4];
        Self { takes: manner & 1 != 0, form, limit }
    }
}
