//! Runs the dashboard on the example cluster, and draws its screens as the pictures in `docs/`.
//!
//! `cargo run -p voltopo-tests --example picture`

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;
use voltopo_tests::Program;
use vt100::{Cell, Color, Screen};

/// A cell's size, and the space around the screen, in pixels.
const WIDTH: f32 = 8.4;
const HEIGHT: f32 = 18.0;
const PADDING: f32 = 14.0;
const BACKGROUND: &str = "#14171f";
const FOREGROUND: &str = "#d7dce5";
const FAINT: &str = "#7d8799";
const PALETTE: [&str; 8] =
    [BACKGROUND, "#ff7a85", "#8fd694", "#f0c674", "#7ab0ff", "#d2a8ff", "#63d3e0", FOREGROUND];

fn main() -> Result<()> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let scenes = [
        ("dashboard.svg", "jj", "release the claim"),
        ("dashboard-topology.svg", "2", "Reading the grid"),
    ];
    for (name, keys, awaited) in scenes {
        let mut terminal = Program::plugin()?.arg("--demo").in_terminal(120, 24)?;
        terminal.see("selected-node-lacks-driver")?;
        terminal.press(keys)?;
        terminal.see(awaited)?;
        fs::write(docs.join(name), svg(terminal.screen())?)?;
    }
    Ok(())
}

fn svg(screen: &Screen) -> Result<String> {
    let (rows, columns) = screen.size();
    let (rows, columns) = (rows.get(), columns.get());
    let (width, height) = corner(columns, rows);
    let (width, height) = (width + PADDING, height + PADDING);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0} {height:.0}" width="{width:.0}" font-size="14" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<rect width="100%" height="100%" rx="10" fill="{BACKGROUND}"/>
"#
    );
    for row in 0..rows {
        let cells: Vec<(u16, &Cell)> =
            (0..columns).filter_map(|at| Some((at, screen.cell(row, at)?))).collect();
        for run in
            cells.chunk_by(|(_, a), (_, b)| a.inverse() == b.inverse() && colour(a) == colour(b))
        {
            let (column, cell) = run[0];
            if cell.inverse() {
                let ((x, y), width) = (corner(column, row), run.len() as f32 * WIDTH + 0.5);
                writeln!(
                    svg,
                    r#"<rect x="{x:.1}" y="{y}" width="{width:.1}" height="{HEIGHT}" fill="{}"/>"#,
                    colour(cell)
                )?;
            }
        }
        for run in cells.chunk_by(|(_, a), (_, b)| are_one_run(a, b)) {
            let (column, cell) = run[0];
            let text: String = run.iter().map(|(_, cell)| cell.contents()).collect();
            draw(&mut svg, &text, cell, corner(column, row), run.len() as f32 * WIDTH)?;
        }
    }
    Ok(svg + "</svg>\n")
}

/// Fonts differ in width, so each word is placed by itself.
fn are_one_run(a: &Cell, b: &Cell) -> bool {
    let is_letter =
        |cell: &Cell| cell.contents().bytes().next().is_some_and(|it| it.is_ascii_graphic());
    let is_rule = a.contents() == b.contents() && matches!(a.contents(), "─" | "━");
    let look = |cell: &Cell| (colour(cell), cell.bold(), cell.inverse());
    look(a) == look(b) && (is_rule || is_letter(a) && is_letter(b))
}

/// Borders are drawn as lines, since a font's would not meet.
fn draw(svg: &mut String, text: &str, cell: &Cell, (x, y): (f32, f32), width: f32) -> Result<()> {
    let ink = if cell.inverse() { BACKGROUND } else { colour(cell) };
    let (middle, centre, right, bottom) =
        (x + WIDTH / 2.0, y + HEIGHT / 2.0, x + width, y + HEIGHT);
    let bend =
        |from: f32, to: f32| format!("M{middle:.1} {from}Q{middle:.1} {centre} {to:.1} {centre}");
    let path = match cell.contents() {
        "" | " " => return Ok(()),
        "─" | "━" => format!("M{x:.1} {centre}H{right:.1}"),
        "│" | "┃" => format!("M{middle:.1} {y}V{bottom}"),
        "╭" | "┏" => bend(bottom, right),
        "╮" | "┓" => bend(bottom, x),
        "╰" | "┗" => bend(y, right),
        "╯" | "┛" => bend(y, x),
        _ => {
            let weight = if cell.bold() { r#" font-weight="bold""# } else { "" };
            let text = text.replace('&', "&amp;").replace('<', "&lt;");
            let place = format!(r#"x="{x:.1}" y="{}" textLength="{width:.1}""#, y + 14.0);
            return Ok(writeln!(svg, r#"<text {place} fill="{ink}"{weight}>{text}</text>"#)?);
        }
    };
    let thickness = if "━┃┏┓┗┛".contains(cell.contents()) { 2.5 } else { 1.0 };
    Ok(writeln!(
        svg,
        r#"<path d="{path}" fill="none" stroke="{ink}" stroke-width="{thickness}"/>"#
    )?)
}

fn corner(column: u16, row: u16) -> (f32, f32) {
    (PADDING + f32::from(column) * WIDTH, PADDING + f32::from(row) * HEIGHT)
}

fn colour(cell: &Cell) -> &'static str {
    match cell.fgcolor() {
        Color::Idx(index) => PALETTE[usize::from(index % 8)],
        _ if cell.dim() => FAINT,
        _ => FOREGROUND,
    }
}
