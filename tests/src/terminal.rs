//! A program in a pseudo-terminal, and the screen that a user would see.

use std::io::{self, Read, Write};
use std::process::Command;
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::thread;

use anyhow::{Context, Result, bail};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::process::{Scratch, send_signal};
use crate::wait::{wait_for, wait_until};

/// A running program and its terminal. The program is killed when this is dropped.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    first_modes: String,
    _home: Scratch,
}

impl Terminal {
    pub(crate) fn open(command: &Command, home: Scratch, columns: u16, rows: u16) -> Result<Self> {
        let pair =
            native_pty_system().openpty(PtySize { rows, cols: columns, ..<_>::default() })?;
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(home.path());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));

        let (mut reader, (sender, output)) = (pair.master.try_clone_reader()?, channel());
        thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                sender.send(chunk[..length].to_vec()).ok();
            }
        });
        Ok(Self {
            first_modes: modes(&*pair.master),
            child: pair.slave.spawn_command(builder)?,
            keyboard: pair.master.take_writer()?,
            master: pair.master,
            output,
            parser: vt100::Parser::new(rows.try_into()?, columns.try_into()?, 0),
            _home: home,
        })
    }

    /// Types, with `\r` for Enter.
    pub fn press(&mut self, keys: &str) -> io::Result<()> {
        self.keyboard.write_all(keys.as_bytes())
    }

    /// Changes the size of the window.
    pub fn resize(&mut self, columns: u16, rows: u16) -> Result<()> {
        self.catch_up();
        self.parser.set_size(rows.try_into()?, columns.try_into()?);
        self.master.resize(PtySize { rows, cols: columns, ..<_>::default() })
    }

    /// Sends a signal, named as for `kill -s`.
    pub fn signal(&mut self, signal: &str) -> Result<()> {
        let running = self.child.try_wait()?.is_none().then(|| self.child.process_id());
        send_signal(running.flatten().context("it has already ended")?, signal)
    }

    /// The screen as it is now.
    pub fn screen(&mut self) -> &vt100::Screen {
        self.catch_up();
        self.parser.screen()
    }

    /// Waits until the screen has `text`.
    pub fn see(&mut self, text: &str) -> Result<()> {
        self.wait(&format!("{text:?} on the screen"), |screen| screen.contains(text))
    }

    /// Waits until the screen's text passes a test. Fails if the program exits before.
    pub fn wait(&mut self, what: &str, test: impl Fn(&str) -> bool) -> Result<()> {
        let waited =
            wait_until(what, || match (self.catch_up(), test(&self.parser.screen().contents())) {
                (false, false) => bail!("the program has ended"),
                (_, passes) => Ok(passes),
            });
        waited.with_context(|| self.parser.screen().contents())
    }

    /// Waits for the program to exit, and returns its exit code.
    pub fn finish(&mut self) -> Result<u32> {
        let status = wait_for("the program to exit", || match self.catch_up() {
            true => Ok(None),
            false => Ok(self.child.try_wait()?),
        });
        Ok(status.with_context(|| self.parser.screen().contents())?.exit_code())
    }

    /// Whether a shell would find the terminal as it left it.
    pub fn is_restored(&mut self) -> bool {
        let is_cooked = modes(&*self.master) == self.first_modes;
        let screen = self.screen();
        let reports_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
        is_cooked
            && !(screen.alternate_screen()
                || screen.hide_cursor()
                || screen.bracketed_paste()
                || reports_mouse)
    }

    /// Returns whether more output can come.
    fn catch_up(&mut self) -> bool {
        loop {
            match self.output.try_recv() {
                Ok(bytes) => self.parser.process(&bytes),
                Err(error) => return error == TryRecvError::Empty,
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

fn modes(master: &dyn MasterPty) -> String {
    format!(
        "{:?}",
        master.get_termios().map(|it| (it.local_flags, it.input_flags, it.output_flags))
    )
}
