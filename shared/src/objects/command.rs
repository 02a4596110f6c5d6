//! Lines for a shell, which are values until they are printed.

use std::cell::RefCell;
use std::fmt;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::Ref;
use crate::words::quoted;

/// A command or a comment. It is safe to paste, whatever its objects are called.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    /// A comment runs none.
    program: Option<Program>,
    /// The arguments, each quoted; or the comment.
    words: Vec<String>,
    /// Its standard input, quoted.
    input: Option<Box<str>>,
    is_commented: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    /// With its verb, and any words after that which never vary.
    Kubectl(&'static str),
    /// With its subcommand.
    Voltopo(&'static str),
}

pub fn kubectl(verb: &'static str, object: impl Into<Ref>, arguments: &[&str]) -> Command {
    Command::kubectl(verb).on(object).args(arguments)
}

impl Command {
    pub fn kubectl(verb: &'static str) -> Self {
        Self {
            program: Some(Program::Kubectl(verb)),
            words: Vec::new(),
            input: None,
            is_commented: false,
        }
    }

    pub fn voltopo(subcommand: &'static str) -> Self {
        Self {
            program: Some(Program::Voltopo(subcommand)),
            words: Vec::new(),
            input: None,
            is_commented: false,
        }
    }

    pub fn comment(text: impl Into<String>) -> Self {
        Self { program: None, words: vec![text.into()], input: None, is_commented: true }
    }

    pub fn on(self, object: impl Into<Ref>) -> Self {
        let object = object.into();
        let command = self.args([object.short()]);
        if object.namespace.is_empty() { command } else { command.args(["-n", &object.namespace]) }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.words.extend(arguments.into_iter().map(|word| quoted(word.as_ref()).into_owned()));
        self
    }

    pub fn reading(self, input: &str) -> Self {
        Self { input: Some(quoted(input).into()), ..self }
    }

    /// Behind a `#`, so that pasting it in haste runs nothing.
    pub fn commented(self) -> Self {
        Self { is_commented: true, ..self }
    }

    pub fn is_commented(&self) -> bool {
        self.is_commented
    }

    pub fn program(&self) -> Option<Program> {
        self.program
    }

    /// The arguments as a shell reads them, or the comment.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    fn with_flags(&self, flags: &str) -> String {
        let mark = if self.is_commented { "# " } else { "" };
        let program = match self.program {
            None => return format!("{mark}{}", self.words.join(" ")),
            Some(Program::Kubectl(verb)) => format!("kubectl {verb}"),
            Some(Program::Voltopo(subcommand)) => format!("kubectl voltopo {subcommand}"),
        };
        // What follows `--` is no longer kubectl's.
        let end = self.words.iter().position(|word| word == "--").unwrap_or(self.words.len());
        let (own, rest) = self.words.split_at(end);
        let spaced = |words: &[String]| words.iter().map(|word| format!(" {word}")).join("");
        let input = self.input.as_ref().map(|it| format!("printf %s {it} | ")).unwrap_or_default();
        format!("{mark}{input}{program}{}{flags}{}", spaced(own), spaced(rest))
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.with_flags(""))
    }
}

impl Serialize for Command {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&FLAGS.with_borrow(|flags| flags.complete(self)))
    }
}

/// The flags that each kind of command gets. They are quoted already, and each follows a space.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandFlags {
    pub kubectl: String,
    pub voltopo: String,
    pub fix: String,
}

impl CommandFlags {
    pub fn complete(&self, command: &Command) -> String {
        command.with_flags(match command.program {
            Some(Program::Voltopo("fix")) => &self.fix,
            Some(Program::Voltopo(_)) => &self.voltopo,
            Some(Program::Kubectl(_)) | None => &self.kubectl,
        })
    }
}

thread_local! {
    /// Those of the [`WithFlags`] that is being written, since serde hands down no context.
    static FLAGS: RefCell<CommandFlags> = RefCell::default();
}

/// Data in which every command is serialized with these flags.
pub struct WithFlags<'a, T>(pub &'a T, pub CommandFlags);

impl<T: Serialize> Serialize for WithFlags<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let outer = FLAGS.replace(self.1.clone());
        let written = self.0.serialize(serializer);
        FLAGS.set(outer);
        written
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objects::Kind;

    #[test]
    fn a_hostile_name_stays_one_word() {
        let claim =
            Ref::new(Kind::PersistentVolumeClaim, &"a b".into(), &"x'; rm -rf $HOME".into());
        assert_eq!(
            kubectl("get", &claim, &["-o", "yaml"]).to_string(),
            r"kubectl get 'pvc/x'\''; rm -rf $HOME' -n 'a b' -o yaml"
        );
    }

    #[test]
    fn flags_go_before_the_arguments_of_another_program() {
        let pod = Ref::new(Kind::Pod, &"app".into(), &"a -- b".into());
        let exec = kubectl("exec", &pod, &["--", "df"]).commented();
        assert_eq!(
            exec.with_flags(" --context=x"),
            "# kubectl exec 'pod/a -- b' -n app --context=x -- df"
        );
    }
}
