//! Label selectors as kubectl's `-l` takes them: `app=db,tier in (a,b),!canary`.

use std::str::FromStr;

use itertools::Itertools;

use super::selector::is_label_value;
use super::{LabelSelector, Operator, Requirement};
use crate::Text;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSelector {
    #[error("expected {wanted}, and found {}", rest_or_end(.rest))]
    Syntax { wanted: &'static str, rest: String },
    #[error("{0:?} is not a label key, such as app or example.com/tier")]
    Key(String),
    #[error(
        "{0:?} is not a label value: at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
    )]
    Value(String),
    #[error("> and < compare whole numbers, and {0:?} is not one")]
    Number(String),
}

fn rest_or_end(rest: &str) -> String {
    if rest.is_empty() { "nothing more".to_owned() } else { format!("{rest:?}") }
}

impl FromStr for LabelSelector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, InvalidSelector> {
        let mut parser = Parser { rest: text.trim() };
        let mut match_expressions = Vec::new();
        while !parser.rest.is_empty() {
            if !match_expressions.is_empty() {
                parser.require(",", "a comma")?;
            }
            match_expressions.push(parser.requirement()?);
        }
        Ok(Self { match_expressions, ..Self::default() })
    }
}

/// Holds what is yet to be read, which never starts with a space.
#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn requirement(&mut self) -> Result<Requirement, InvalidSelector> {
        let negated = self.take("!");
        let key = match self.word() {
            "" => return Err(self.expected("a label key")),
            key if is_label_key(key) => key.into(),
            key => return Err(InvalidSelector::Key(key.to_owned())),
        };
        let (operator, values) =
            if negated { (Operator::DoesNotExist, Vec::new()) } else { self.restriction()? };
        Ok(Requirement { key, operator, values })
    }

    fn restriction(&mut self) -> Result<(Operator, Vec<Text>), InvalidSelector> {
        let start = *self;
        Ok(match self.word() {
            "in" => (Operator::In, self.set()?),
            "notin" => (Operator::NotIn, self.set()?),
            "" if self.take("==") || self.take("=") => (Operator::In, vec![self.value()?]),
            "" if self.take("!=") => (Operator::NotIn, vec![self.value()?]),
            "" if self.take(">") => (Operator::Gt, vec![self.number()?]),
            "" if self.take("<") => (Operator::Lt, vec![self.number()?]),
            "" if self.rest.is_empty() || self.rest.starts_with(',') => {
                (Operator::Exists, Vec::new())
            }
            _ => return Err(start.expected("=, !=, in, notin, >, < or a comma")),
        })
    }

    fn set(&mut self) -> Result<Vec<Text>, InvalidSelector> {
        self.require("(", "values in brackets, such as (a,b)")?;
        let mut values = vec![self.value()?];
        while self.take(",") {
            values.push(self.value()?);
        }
        self.require(")", "a comma or a closing bracket")?;
        Ok(values.into_iter().unique().collect())
    }

    /// A value may be empty.
    fn value(&mut self) -> Result<Text, InvalidSelector> {
        match self.word() {
            value if is_label_value(value) => Ok(value.into()),
            value => Err(InvalidSelector::Value(value.to_owned())),
        }
    }

    fn number(&mut self) -> Result<Text, InvalidSelector> {
        let value = self.value()?;
        match value.parse::<i64>() {
            Ok(_) => Ok(value),
            Err(_) => Err(InvalidSelector::Number(value.to_string())),
        }
    }

    fn word(&mut self) -> &'a str {
        let end = self.rest.find(|c: char| c.is_whitespace() || "=!(),<>".contains(c));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        word
    }

    fn take(&mut self, symbol: &str) -> bool {
        self.rest.strip_prefix(symbol).inspect(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn require(&mut self, symbol: &str, wanted: &'static str) -> Result<(), InvalidSelector> {
        if self.take(symbol) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    fn expected(self, wanted: &'static str) -> InvalidSelector {
        InvalidSelector::Syntax { wanted, rest: self.rest.to_owned() }
    }
}

/// A name, after an optional DNS subdomain and a slash.
fn is_label_key(key: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && is_label_value(name);
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_dns_label = |part: &str| {
        part.starts_with(plain)
            && part.ends_with(plain)
            && part.chars().all(|c| plain(c) || c == '-')
    };
    match key.split_once('/') {
        Some((prefix, name)) => {
            prefix.len() <= 253 && prefix.split('.').all(is_dns_label) && is_name(name)
        }
        None => is_name(key),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        text.parse::<LabelSelector>().map_or_else(|error| error.to_string(), |ok| ok.to_string())
    }

    #[test]
    fn reads_all_of_kubectls_syntax() {
        for (given, meant) in [
            ("", ""),
            ("app=db", "app=db"),
            (" app == db , tier != web ", "app=db, tier!=web"),
            (
                "example.com/tier in (a, b,a),x notin(c,d)",
                "example.com/tier in (a, b), x notin (c, d)",
            ),
            ("app,!canary", "app, !canary"),
            ("app=,tier in (),zone in (a,)", "app=, tier=, zone in (a, )"),
            ("cores>4,cores<64", "cores>4, cores<64"),
            ("in in (in,notin)", "in in (in, notin)"),
        ] {
            assert_eq!(read(given), meant);
        }
    }

    #[test]
    fn says_what_is_wrong() {
        for (given, said) in [
            ("app=db,", "expected a label key, and found nothing more"),
            ("=db", "expected a label key, and found \"=db\""),
            ("app=db tier=web", "expected a comma, and found \"tier=web\""),
            ("!app=db", "expected a comma, and found \"=db\""),
            ("app is db", "expected =, !=, in, notin, >, < or a comma, and found \"is db\""),
            ("app in a", "expected values in brackets, such as (a,b), and found \"a\""),
            ("app in (a", "expected a comma or a closing bracket, and found nothing more"),
            ("app:db", "\"app:db\" is not a label key"),
            ("Example.com/a", "\"Example.com/a\" is not a label key"),
            ("a/b/c", "\"a/b/c\" is not a label key"),
            ("app=dé*", "\"dé*\" is not a label value"),
            ("cores>many", "> and < compare whole numbers"),
        ] {
            assert!(read(given).starts_with(said), "{given}: {}", read(given));
        }
    }
}
