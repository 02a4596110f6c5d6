//! The few styles of the text output. They suit light and dark terminals, and are never the only signal.

use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};
use voltopo::diagnose::analysis::Severity;

pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const INFO: Style = AnsiColor::Blue.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const COMMAND: Style = AnsiColor::Cyan.on_default();
pub const ADDED: Style = AnsiColor::Green.on_default();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

pub fn of(severity: Severity) -> Style {
    match severity {
        Severity::Error => ERROR,
        Severity::Warning => WARNING,
        Severity::Info => INFO,
    }
}

/// Text in a style. A width in the format pads the text, not its codes.
pub trait Paint: Display {
    fn paint(&self, style: Style) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "{style}")?;
            self.fmt(f)?;
            write!(f, "{style:#}")
        })
    }
}

impl<T: Display + ?Sized> Paint for T {}
