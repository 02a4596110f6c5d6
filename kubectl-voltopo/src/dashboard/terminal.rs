//! Takes over the terminal, and gives it back however the program ends.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, thread};

use anyhow::{Context, anyhow, ensure};
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    Event, MouseEventKind,
};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, terminal};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Size;
use tokio::sync::{Notify, mpsc};

use super::app::App;
use super::draw::{Palette, draw};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static PANICKED: Notify = Notify::const_new();
const PANIC: &str = "the dashboard ended because of the panic above";

pub struct Screen {
    /// Its own destructor would report a closed terminal by printing to it, which panics.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    palette: Palette,
}

impl Screen {
    pub fn take() -> anyhow::Result<Self> {
        let output = BufWriter::with_capacity(1 << 16, io::stdout());
        let screen = Self {
            terminal: ManuallyDrop::new(Terminal::new(CrosstermBackend::new(output))?),
            palette: Palette::of_environment(),
        };
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            PANICKED.notify_one();
        }));
        terminal::enable_raw_mode().context("could not read keys from the terminal")?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        // Not every console has it.
        execute!(io::stdout(), EnableBracketedPaste).ok();
        Ok(screen)
    }

    /// Waits until a panic on another thread or task has given the terminal back.
    pub async fn lost(&self) -> anyhow::Error {
        PANICKED.notified().await;
        anyhow!(PANIC)
    }

    pub fn size(&self) -> io::Result<Size> {
        self.terminal.size()
    }

    pub fn draw(&mut self, app: &App) -> anyhow::Result<()> {
        ensure!(IS_TAKEN.load(Ordering::SeqCst), PANIC);
        self.terminal.draw(|frame| draw(app, frame, self.palette))?;
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Each step is tried, since the terminal may be half gone.
fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        execute!(io::stdout(), DisableBracketedPaste).ok();
        execute!(io::stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show).ok();
        terminal::disable_raw_mode().ok();
    }
}

/// The terminal's events. They come from the terminal itself where standard input is a pipe.
pub fn events() -> io::Result<mpsc::UnboundedReceiver<Event>> {
    let (sender, receiver) = mpsc::unbounded_channel();
    let is_wanted = |event: &Event| match event {
        Event::Mouse(it) => {
            matches!(it.kind, MouseEventKind::ScrollUp | MouseEventKind::ScrollDown)
        }
        _ => true,
    };
    thread::Builder::new().name("keys".to_owned()).spawn(move || {
        let events = std::iter::from_fn(|| event::read().ok());
        events.filter(is_wanted).try_for_each(|event| sender.send(event))
    })?;
    Ok(receiver)
}
