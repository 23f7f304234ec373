//! The live view: the list of runs, or one run, drawn anew every second.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{
    self, Clear, ClearType, DisableLineWrap, EnableLineWrap, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{execute, queue};
use signal_hook::consts::{SIGINT, SIGTERM};
use sng_perf::page::printable;
use sng_watch::{self as watch, Control, Snapshot, Summary};

use super::matching::matching;
use super::text;

const REFRESH_TIME: Duration = Duration::from_secs(1);

pub fn show(wanted: Option<&str>) -> anyhow::Result<()> {
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&signalled))?;
    }
    let mut view = View { wanted, runs: matching(wanted)?, ..View::default() };
    if wanted.is_some() && view.runs.len() == 1 {
        view.open_selected();
    }
    let _screen = Screen::take()?;
    let mut due = Instant::now() + REFRESH_TIME;
    while !signalled.load(Ordering::Relaxed) {
        view.draw()?;
        if !event::poll(due.saturating_duration_since(Instant::now()))? {
            view.refresh()?;
            due = Instant::now() + REFRESH_TIME;
        } else if let Event::Key(key) = event::read()? {
            let is_interrupt = key == KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL);
            if is_interrupt || key.code == KeyCode::Char('q') {
                break;
            }
            view.press(key.code)?;
        }
    }
    Ok(())
}

/// The terminal, which is given back as it was.
struct Screen;

impl Screen {
    fn take() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self;
        execute!(io::stdout(), EnterAlternateScreen, DisableLineWrap, Hide).map(|()| screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), Show, EnableLineWrap, LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}

#[derive(Default)]
struct View<'a> {
    wanted: Option<&'a str>,
    runs: Vec<Summary>,
    /// The run that is shown in place of the list.
    open: Option<Snapshot>,
    /// An index into the runs, or into the open run's processes.
    selected: usize,
    /// A kill that waits for a yes. It names its run, since the list may change meanwhile.
    question: Option<(Summary, Control)>,
    message: String,
}

impl View<'_> {
    fn refresh(&mut self) -> io::Result<()> {
        if let Some(run) = self.open.take() {
            self.open = watch::inspect(&run.summary.id).ok();
            if self.open.is_none() {
                self.message = format!("{} has ended.", text::title(&run.summary));
                self.selected = 0;
            }
        }
        if self.open.is_none() {
            let chosen = self.chosen_run();
            self.runs = matching(self.wanted)?;
            let is_chosen = |run: &Summary| chosen.as_ref().is_some_and(|it| it.id == run.id);
            self.selected = self.runs.iter().position(is_chosen).unwrap_or(0);
        }
        Ok(())
    }

    fn choices(&self) -> usize {
        self.open.as_ref().map_or(self.runs.len(), |run| run.processes.len())
    }

    fn chosen_run(&self) -> Option<Summary> {
        self.open.as_ref().map(|run| &run.summary).or(self.runs.get(self.selected)).cloned()
    }

    fn open_selected(&mut self) {
        self.open = self.chosen_run().and_then(|run| watch::inspect(&run.id).ok());
        self.selected = 0;
    }

    fn press(&mut self, key: KeyCode) -> io::Result<()> {
        self.message.clear();
        if let Some((run, control)) = self.question.take() {
            return if key == KeyCode::Char('y') { self.act(&run, control) } else { Ok(()) };
        }
        let Some(run) = self.chosen_run() else { return Ok(()) };
        let last = self.choices().saturating_sub(1);
        match key {
            KeyCode::Up => self.selected = self.selected.saturating_sub(1),
            KeyCode::Down => self.selected = last.min(self.selected + 1),
            KeyCode::PageUp => self.selected = self.selected.saturating_sub(20),
            KeyCode::PageDown => self.selected = last.min(self.selected + 20),
            KeyCode::Enter | KeyCode::Right if self.open.is_none() => self.open_selected(),
            KeyCode::Esc | KeyCode::Left if self.open.is_some() => {
                (self.open, self.runs, self.selected) = (None, vec![run], 0);
                self.refresh()?;
            }
            KeyCode::Char('s') => self.act(&run, Control::Suspend)?,
            KeyCode::Char('r') => self.act(&run, Control::Resume)?,
            KeyCode::Char('k') => self.question = Some((run, Control::Kill)),
            KeyCode::Char('p') => {
                let process = self.open.as_ref().and_then(|run| run.processes.get(self.selected));
                self.question = process.map(|it| (run, Control::KillProcess(it.name.clone())));
            }
            _ => {}
        }
        Ok(())
    }

    fn act(&mut self, run: &Summary, control: Control) -> io::Result<()> {
        let done = text::done(&control, run);
        self.message = watch::control(&run.id, control).map_or_else(|it| it.to_string(), |()| done);
        self.refresh()
    }

    fn footer(&self) -> [String; 2] {
        let message = match &self.question {
            Some((run, Control::KillProcess(name))) => {
                format!("Kill {name} of {}? (y/n)", text::title(run))
            }
            Some((run, _)) => format!("Kill {}? (y/n)", text::title(run)),
            None => self.message.clone(),
        };
        let own = if self.open.is_some() { "Esc back  p kill process" } else { "Enter inspect" };
        [printable(&message), format!("{own}  s suspend  r resume  k kill run  q quit")]
    }

    fn draw(&self) -> io::Result<()> {
        let lines = self.open.as_ref().map_or_else(|| text::list(&self.runs), text::details);
        let (width, height) = terminal::size()?;
        let room = usize::from(height.saturating_sub(2));
        let marked = lines.len() - self.choices() + self.selected;
        // At the first choice the top stays in view, even if the choice does not.
        let hidden = if self.selected == 0 { 0 } else { (marked + 1).saturating_sub(room) };
        let body = lines.into_iter().chain(std::iter::repeat(String::new()));
        let rows = body.enumerate().skip(hidden).take(room);
        let rows = rows.map(|(index, line)| (index == marked && self.choices() > 0, line));
        let mut frame = Vec::new();
        for (row, (is_marked, line)) in (0..).zip(rows.chain(self.footer().map(|it| (false, it)))) {
            let style = if is_marked { Attribute::Reverse } else { Attribute::Reset };
            let line: String = line.chars().take(width.into()).collect();
            queue!(frame, MoveTo(0, row), Clear(ClearType::CurrentLine), SetAttribute(style))?;
            queue!(frame, Print(line), SetAttribute(Attribute::Reset))?;
        }
        let mut out = io::stdout().lock();
        out.write_all(&frame).and_then(|()| out.flush())
    }
}
