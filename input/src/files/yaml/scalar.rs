//! What an unquoted scalar means.
//!
//! kubectl follows YAML 1.1, in which `yes` is true and `010` is 8. Tools that follow 1.2 write
//! the string "yes" without quotes. Only the field can tell which is meant, so such a scalar goes
//! out as a string, and is given its 1.1 meaning if the field turns out to refuse strings.

use std::io::{self, Write};

use serde_json::Value;

/// Opens a string that was unquoted and has a second meaning. Its first letter follows as an
/// escape, which changes nothing for a JSON reader and which no JSON writer would choose.
const AMBIGUOUS: &str = "\"\\u00";

pub fn write_plain(out: &mut Vec<u8>, text: &str) -> io::Result<()> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => out.write_all(b"null"),
        "true" | "True" | "TRUE" => out.write_all(b"true"),
        "false" | "False" | "FALSE" => out.write_all(b"false"),
        _ if is_decimal(text) => out.write_all(text.as_bytes()),
        _ => match text.as_bytes() {
            [first, rest @ ..] if meaning_in_1_1(text).is_some() => {
                write!(out, "{AMBIGUOUS}{first:02x}{}\"", rest.escape_ascii())
            }
            _ => write_string(out, text),
        },
    }
}

pub fn write_string(out: &mut Vec<u8>, text: &str) -> io::Result<()> {
    Ok(serde_json::to_writer(out, text)?)
}

/// The JSON with the scalar's other meaning, if `error` is about a scalar that has one.
pub fn retype(json: &str, error: &serde_json::Error) -> Option<String> {
    let lines_before = json.split_inclusive('\n').take(error.line().checked_sub(1)?);
    let end = lines_before.map(str::len).sum::<usize>() + error.column();
    let (read, unread) = json.split_at_checked(end)?;
    let (before, token) = read.split_at_checked(read.rfind(AMBIGUOUS)?)?;
    let meaning = meaning_in_1_1(&serde_json::from_str::<String>(token).ok()?)?;
    Some(format!("{before}{meaning}{unread}"))
}

/// Whether it is a whole number that JSON and both versions of YAML read alike.
fn is_decimal(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    text == "0" || !digits.starts_with(['0', '+']) && text.parse::<i64>().is_ok()
}

fn meaning_in_1_1(text: &str) -> Option<Value> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false.into()),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            number(&text.replace('_', ""))
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let whole = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)].iter().find_map(
        |(prefix, radix)| i64::from_str_radix(unsigned.strip_prefix(prefix)?, *radix).ok(),
    );
    if let Some(whole) = whole.filter(|_| !unsigned.contains(['+', '-'])) {
        return Some(if text.starts_with('-') { -whole } else { whole }.into());
    }
    let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
    // kubectl sends 2.0 as 2, which a count accepts.
    Some(float.to_string().parse::<i64>().map_or(float.into(), Value::from))
}
