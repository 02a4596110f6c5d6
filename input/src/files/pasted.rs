//! The lines that come along when kubectl's output is copied from a terminal, a ticket or a chat.

use memchr::memmem;
use voltopo::objects::Kind;
use voltopo::{Gap, Text};

use super::limits::LOOKAHEAD;

/// Of Markdown, and of Jira.
const FENCES: [&[u8]; 5] = [b"```", b"~~~", b"{code}", b"{code:", b"{noformat}"];
const WARNINGS: [&str; 7] = [
    "Warning: ",
    "WARNING: ",
    "warning: ",
    "No resources found",
    "Defaulted container ",
    "To learn more, ",
    "[sudo] password ",
];
const ERRORS: [&str; 6] = [
    "Error from server",
    "error: ",
    "Error: ",
    "Unable to connect to the server",
    "The connection to the server ",
    "Unable to list ",
];
const PROGRAMS: [&str; 5] = ["kubectl", "kubectl.exe", "oc", "helm", "kustomize"];
const PROMPT_ENDS: [char; 7] = ['$', '#', '%', '>', '❯', '➜', 'λ'];

/// A line that is neither YAML nor JSON.
#[derive(Debug, PartialEq)]
pub enum Aside {
    Prompt,
    Fence,
    Warning,
    Error(String),
}

impl Aside {
    /// What the first line of `text` is, if it is an aside. An indented line never is.
    pub fn of(text: &[u8]) -> Option<Self> {
        if is_fence(text) {
            return Some(Self::Fence);
        } else if b" \t\r\n-#{}\"'".contains(text.first()?) {
            return None;
        }
        let line = String::from_utf8_lossy(first_line(text));
        // PowerShell puts the program's name before what it says on standard error.
        let line = line.trim_start_matches("kubectl : ");
        // A key such as `error` has a shorter value.
        let says = |starts: &[&str]| {
            starts.iter().any(|start| line.starts_with(start)) && line.split(' ').count() > 2
        };
        if says(&ERRORS) {
            Some(Self::Error(line.to_owned()))
        } else if says(&WARNINGS) || is_log_line(line) {
            Some(Self::Warning)
        } else {
            (is_prompt(line) || opens_prompt(line, text)).then_some(Self::Prompt)
        }
    }
}

pub fn first_line(text: &[u8]) -> &[u8] {
    let text = text.get(..LOOKAHEAD).unwrap_or(text);
    text.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default().trim_ascii_end()
}

/// Whether `text` begins with what someone wrote before, between or after blocks of Markdown.
pub fn is_prose(text: &[u8], has_seen_fence: bool) -> bool {
    let mut lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_start);
    let marks = [&b"apiVersion:"[..], b"kind:", b"\"apiVersion\"", b"\"kind\""];
    let is_object = |line: &[u8]| marks.iter().any(|mark| memmem::find(line, mark).is_some());
    lines.find(|line| is_fence(line) || is_object(line)).map_or(has_seen_fence, is_fence)
}

/// What is missing because of an error of kubectl's, unless it says that there is nothing to miss.
pub fn gap(file: &Text, line: usize, message: &str) -> Option<Gap> {
    let harmless = ["(NotFound)", "doesn't have a resource type"];
    if harmless.iter().any(|words| message.contains(words)) {
        return None;
    }
    let reason = format!("{file}:{line}: this line is an error from kubectl: {message}");
    let quoted = |lead: &str| Some(message.split_once(lead)?.1.split_once('"')?.0);
    let Some((resource, group)) = quoted("resource \"").zip(quoted("in API group \"")) else {
        return Some(Gap::of_unknown(reason));
    };
    let kind = Kind::from_kubectl_name(resource).filter(|kind| kind.group() == group)?;
    Some(match quoted("in the namespace \"").filter(|_| kind.is_namespaced()) {
        Some(namespace) => Gap::of_namespace(kind, &namespace.into(), reason),
        None => Gap::of_kind(kind, reason),
    })
}

fn is_fence(line: &[u8]) -> bool {
    FENCES.iter().any(|fence| line.starts_with(fence))
}

/// `W0302 12:00:05.123456 ...`, as client-go logs throttling and failed discovery.
fn is_log_line(line: &str) -> bool {
    let date = line.strip_prefix(['I', 'W', 'E']).and_then(|rest| rest.split_once(' '));
    date.is_some_and(|(date, _)| date.len() == 4 && date.bytes().all(|it| it.is_ascii_digit()))
}

/// Whether the sign of a prompt or a program's name comes before anything that makes it YAML or JSON.
fn is_prompt(line: &str) -> bool {
    let is_program = |word: &str| {
        word.rsplit(['/', '\\', '>', '$', '#']).next().is_some_and(|it| PROGRAMS.contains(&it))
    };
    // A lone `#` after the first word is a comment.
    let mut words = line.split_whitespace().take_while(|word| !is_data(word) && *word != "#");
    words.any(|word| word.ends_with(PROMPT_ENDS) || word.starts_with('➜') || is_program(word))
}

/// Whether it is the upper line of a prompt of two, which says where the shell is.
fn opens_prompt(line: &str, text: &[u8]) -> bool {
    let next = || {
        let rest = text.get(memchr::memchr(b'\n', text)? + 1..)?;
        Some(String::from_utf8_lossy(first_line(rest.trim_ascii_start())))
    };
    !line.split_whitespace().any(is_data)
        && next().is_some_and(|it| !it.starts_with('#') && is_prompt(&it))
}

fn is_data(word: &str) -> bool {
    word.ends_with([':', ',']) || word.contains(['"', '{'])
}
