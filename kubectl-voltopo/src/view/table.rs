//! Columns, laid out as kubectl lays them out, so that awk and grep work on them.

use std::io::{self, Write};

use textwrap::core::display_width;

use super::style::{self, Paint};

pub const NONE: &str = "<none>";
const GAP: usize = 3;

/// Writes rows under their headings. Cells may be painted.
pub fn write(out: &mut impl Write, headings: &[String], rows: &[Vec<String>]) -> io::Result<()> {
    let headings: Vec<_> = headings.iter().map(|it| it.paint(style::STRONG).to_string()).collect();
    let lines = || [&headings].into_iter().chain(rows);
    let widest = |column| {
        lines().filter_map(|row| row.get(column)).map(|it: &String| display_width(it)).max()
    };
    let widths: Vec<usize> = (0..headings.len()).filter_map(widest).collect();
    lines().try_for_each(|row| {
        let mut padding = 0;
        for (cell, width) in row.iter().zip(&widths) {
            write!(out, "{}{cell}", " ".repeat(padding))?;
            padding = width - display_width(cell) + GAP;
        }
        writeln!(out)
    })
}
