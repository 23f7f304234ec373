//! Saying how a replacement has departed from its journal.

use sng_wire::journal::{Call, Entry, Question, Step};

/// Words that follow the replacement's name. `name_of` gives the object of a question.
pub(super) fn describe(
    step: Step,
    (asked, instead): (&Question<'_>, &Entry<'_>),
    name_of: impl Fn(&Question<'_>) -> String,
) -> String {
    let words = |question: &Question<'_>, tense: usize| {
        let (text, object) = (String::from_utf8_lossy(question.text), name_of(question));
        let tuple = format!("{text:?} of {object}");
        let (verb, what) = match question.call {
            Call::Put => (["put"; 2], tuple),
            Call::Get | Call::Read | Call::Count | Call::Waiters => (["asked for"; 2], tuple),
            Call::Clear => (["cleared"; 2], object),
            Call::Send => (["wrote", "written"], format!("to {object}")),
            Call::Receive | Call::Look => (["read"; 2], format!("from {object}")),
            Call::Close | Call::Shut => (["closed"; 2], object),
            Call::Open => (["opened"; 2], format!("{object} with {text:?}")),
            Call::Write => (["wrote", "written"], format!("to {object} ({text})")),
            Call::Wait => (["called"; 2], "sng_wait".into()),
            Call::Restore => (["called"; 2], "sng_restore".into()),
            Call::Commit => (["called"; 2], "sng_commit".into()),
        };
        format!("{} {what}", verb[tense])
    };
    let did = words(asked, 0);
    match step {
        Step::Differs => format!(
            "{did} with other bytes than its predecessor (if only padding or a timestamp differs, \
             `--values-may-differ` waives this check)"
        ),
        Step::Renamed => {
            format!("{did} after putting a result under another name than its predecessor")
        }
        _ if instead.question == *asked => format!("{did} with less room than its predecessor"),
        _ => format!("{did} where its predecessor had {}", words(&instead.question, 1)),
    }
}
