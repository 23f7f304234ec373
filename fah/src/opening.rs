//! Opening a file for a module, unless that would empty it of another copy's work.

use std::rc::Rc;
use std::{fs, io};

use sng_wire::control::Report;

use crate::driver::Driver;
use crate::file::OpenFile;
use crate::limits::RETRY_TIME;
use crate::mode::Mode;
use crate::state::{Object, State};

/// Who asks.
#[derive(Clone)]
pub(crate) struct Module {
    pub(crate) number: u32,
    pub(crate) name: String,
}

/// A regular file's place in its history, for as long as it is open for writing.
pub(crate) struct Claim {
    object: Rc<Object>,
    module: u32,
    pub(crate) mark: u64,
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.object.history().closed(self.module);
    }
}

pub(crate) type Opened<D> = (OpenFile<D>, Option<Claim>);

pub(crate) async fn open<D: Driver>(
    state: &State,
    object: &Rc<Object>,
    module: &Module,
    mode: Mode,
) -> io::Result<Opened<D>> {
    // If a file took the spare's place, the next client would wait until one is closed.
    state.spare.keep()?;
    loop {
        let turn = if mode.writes() { Some(object.shared.turn.lock().await) } else { None };
        if mode.empties() {
            refuse_to_empty(state, object, module).await?;
        }
        if let Some(file) = OpenFile::open(object.clone(), mode).await? {
            let claim = (mode.writes() && file.is_regular).then(|| {
                let is_fresh = mode.empties() || mode.is_exclusive();
                let mut history = object.history();
                history.opened(module.number, &module.name, is_fresh);
                let mark = match mode.is_again() {
                    true => history.last_mark(module.number),
                    false => history.mark(module.number),
                };
                Claim { object: object.clone(), module: module.number, mark }
            });
            return state.spare.keep().map(|()| (file, claim));
        }
        drop(turn);
        tokio::time::sleep(RETRY_TIME).await;
    }
}

async fn refuse_to_empty(state: &State, object: &Object, module: &Module) -> io::Result<()> {
    let rival = object.history().rival(|other| state.are_copies(module.number, other));
    let Some(rival) = rival else { return Ok(()) };
    // The program may have moved that work away.
    let path = object.path.clone();
    let size = object.off_thread(move || fs::metadata(path)).await.map(|it| it.len());
    if !size.is_ok_and(|size| size > 0 || rival.is_writing) {
        return Ok(());
    }
    let verb = if rival.is_writing { "is writing" } else { "has written" };
    let cause = format!(
        "the mode \"w\" would empty what {} {verb}; to have every copy add to the file, use \"a\"",
        rival.name
    );
    let (name, path) = (&module.name, object.path.display());
    state.report(Report::Fault(format!("{name} cannot open {path}: {cause}")));
    Err(io::Error::other(cause))
}
