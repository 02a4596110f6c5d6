//! Which colours this terminal is given.

use ratatui::buffer::Buffer;
use ratatui::style::Color;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Palette {
    /// The terminal's own.
    Own,
    /// Dark ones in place of yellow, green and cyan, which can be hard to read on white.
    ForLight,
    Colourless,
}

impl Palette {
    pub fn of_environment() -> Self {
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        Self::of(!variable("NO_COLOR").is_empty(), &variable("COLORFGBG").to_string_lossy())
    }

    /// `colours` are the terminal's foreground and background, as in `0;15`.
    fn of(no_colour: bool, colours: &str) -> Self {
        match colours.rsplit(';').next() {
            _ if no_colour => Self::Colourless,
            Some("7" | "15") => Self::ForLight,
            _ => Self::Own,
        }
    }

    pub(super) fn apply(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            cell.fg = match (self, cell.fg) {
                // Left to the backend, each dropped colour would reset bold and reverse as well.
                (Self::Colourless, _) => Color::Reset,
                (Self::ForLight, Color::Yellow) => Color::Indexed(130),
                (Self::ForLight, Color::Green) => Color::Indexed(28),
                (Self::ForLight, Color::Cyan) => Color::Indexed(24),
                (_, own) => own,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Palette::*;
    use super::*;

    #[test]
    fn only_a_white_background_is_light() {
        let palettes =
            ["0;15", "0;default;7", "15;0", "7;default", ""].map(|it| Palette::of(false, it));
        assert_eq!(palettes, [ForLight, ForLight, Own, Own, Own]);
        assert_eq!(Palette::of(true, "0;15"), Colourless);
    }
}
