//! The whole dashboard but for its terminal: keys in, text out.

mod fixing;
mod grid;
mod moving;
mod panicking;
mod views;

use std::time::Duration;

use clap::Parser;
use crossterm::event::{Event as Input, KeyCode};
use itertools::Itertools;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::layout::Size;
use voltopo::Snapshot;

use super::Session;
use super::app::Event;
use super::draw::{Palette, draw};
use crate::commands::Globals;
use crate::source::Source;

const SMALL: Size = Size::new(80, 24);
const LARGE: Size = Size::new(140, 36);
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    globals: Globals,
}

struct User {
    session: Session,
    has_quit: bool,
}

impl User {
    /// A dashboard of the example that has not heard from its worker yet.
    async fn start(is_read_only: bool, change: impl FnOnce(&mut Snapshot)) -> Self {
        let globals = Flags::parse_from(["", "--demo"]).globals;
        let source = Source::open(&globals.source).await.unwrap();
        let mut snapshot = source.read(None).await.unwrap();
        change(&mut snapshot);
        let mut session = Session::new(
            source,
            Some((snapshot, Default::default())),
            globals.options(),
            is_read_only,
        )
        .unwrap();
        session.app.resize(SMALL);
        session.handle(Event::Freshness(session.freshness()));
        Self { session, has_quit: false }
    }

    async fn of_example() -> Self {
        let mut user = Self::start(false, |_| ()).await;
        user.see("✗ 5 errors").await;
        user
    }

    fn input(&mut self, input: Input) {
        self.has_quit |= !self.session.handle(Event::Terminal(input));
    }

    /// `\r` is Enter, and `\x1b` Escape.
    fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\r' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                '\t' => KeyCode::Tab,
                '\x7f' => KeyCode::Backspace,
                letter => KeyCode::Char(letter),
            };
            self.input(Input::Key(code.into()));
        }
        self
    }

    fn screen(&self) -> String {
        let Size { width, height } = self.session.app.size;
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let frame = terminal.draw(|frame| draw(&self.session.app, frame, Palette::Own)).unwrap();
        let rows = frame.buffer.content.chunks(usize::from(width).max(1));
        rows.map(|row| row.iter().map(|cell| cell.symbol()).join("").trim_end().to_owned())
            .join("\n")
    }

    /// The pane comes from the worker, and so may lag behind anything else on screen.
    fn has_its_pane(&self) -> bool {
        let app = &self.session.app;
        let chosen = app.list().chosen().filter(|_| app.pages.is_empty());
        chosen.is_none_or(|it| app.pane.as_ref().is_some_and(|(shown, _)| *shown == it.subject))
    }

    async fn wait(&mut self, test: impl Fn(&str) -> bool) -> String {
        while !(self.has_its_pane() && test(&self.screen())) {
            let event = tokio::time::timeout(PATIENCE, self.session.next()).await;
            self.session
                .handle(event.unwrap_or_else(|_| panic!("stuck at\n{}", self.screen())).unwrap());
        }
        self.screen()
    }

    async fn see(&mut self, text: &str) -> String {
        self.wait(|screen| screen.contains(text)).await
    }

    /// The line that the cursor is on.
    fn selected(&self) -> String {
        self.screen().lines().find(|line| line.contains('›')).unwrap_or_default().to_owned()
    }
}
