//! `completion`: scripts for shells, and the answers that kubectl asks a plugin for.

use std::io::Write;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, ValueHint};
use clap_complete::Shell;
use voltopo::diagnose::rules;

use super::Status;
use crate::view::Output;

const EXAMPLES: &str = "\
To complete `kubectl voltopo`, kubectl runs kubectl_complete-voltopo from your PATH. Save the script
for kubectl under that name, and make it executable. The shells' scripts complete `kubectl-voltopo`.

Examples:
  kubectl voltopo completion kubectl > ~/.local/bin/kubectl_complete-voltopo
  kubectl voltopo completion bash > ~/.local/share/bash-completion/completions/kubectl-voltopo
  kubectl voltopo completion fish > ~/.config/fish/completions/kubectl-voltopo.fish";

const FOR_KUBECTL: &str = "\
#!/bin/sh
# kubectl runs this to complete `kubectl voltopo`. Keep it on PATH as kubectl_complete-voltopo.
exec kubectl voltopo completion kubectl -- \"$@\"
";

/// Cobra's directives, one of which ends an answer to kubectl.
const FILES: &str = ":0";
const NO_FILES: &str = ":4";

/// Print a completion script for kubectl or a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What the script is for
    #[arg(value_name = "FOR")]
    target: Target,

    /// The words typed so far, which the script for kubectl passes back
    #[arg(last = true, hide = true)]
    words: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    Kubectl,
    Bash,
    Zsh,
    Fish,
}

impl Args {
    pub fn run(self, root: Command) -> anyhow::Result<Status> {
        let mut root = with_values(root);
        let mut script = |shell: Shell| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut root, "kubectl-voltopo", &mut script);
            String::from_utf8_lossy(&script).into_owned()
        };
        let text = match (self.target, self.words.split_last()) {
            // clap_complete spells the hyphen in our name in two ways, so that no subcommand matches.
            (Target::Bash, _) => {
                script(Shell::Bash).replace("kubectl__subcmd__voltopo", "kubectl__voltopo")
            }
            (Target::Zsh, _) => script(Shell::Zsh),
            (Target::Fish, _) => script(Shell::Fish),
            (Target::Kubectl, None) => FOR_KUBECTL.to_owned(),
            (Target::Kubectl, Some((current, before))) => {
                root.build();
                answer(&root, before, current).join("\n") + "\n"
            }
        };
        Output::with(|out| out.write_all(text.as_bytes()))?;
        Ok(Status::Clean)
    }
}

/// Rule names have a parser of their own, for its suggestions, which lists no values. And without a
/// hint, shells offer files for any value, be it a namespace.
fn with_values(command: Command) -> Command {
    let offer = |arg: Arg| match arg.get_value_names() {
        Some([name]) if name == "RULE" => {
            arg.value_parser(PossibleValuesParser::new(rules::ALL.iter().map(|rule| rule.name)))
        }
        _ if arg.get_action().takes_values() && arg.get_value_hint() == ValueHint::Unknown => {
            arg.value_hint(ValueHint::Other)
        }
        _ => arg,
    };
    command.mut_args(offer).mut_subcommands(with_values)
}

/// The candidates for the `current` word, and then a directive.
fn answer(root: &Command, before: &[String], current: &str) -> Vec<String> {
    let (mut command, mut awaited) = (root, None);
    for word in before {
        if awaited.take().is_none() {
            awaited = flag(command, word).filter(|arg| takes_next_word(arg));
            command = command.find_subcommand(word).unwrap_or(command);
        }
    }
    let attached =
        current.split_once('=').and_then(|(name, value)| Some((flag(command, name)?, value)));
    match (awaited, attached) {
        (Some(arg), _) => values(arg, current),
        (None, Some((arg, value))) => values(arg, value),
        _ if current.starts_with('-') => {
            let flags = command.get_arguments();
            offered(
                flags.filter_map(|arg| Some((format!("--{}", arg.get_long()?), arg.get_help()))),
                current,
            )
        }
        _ => match command.get_positionals().next() {
            Some(arg) if !command.has_subcommands() => values(arg, current),
            _ => {
                let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
                offered(shown.map(|it| (it.get_name().to_owned(), it.get_about())), current)
            }
        },
    }
}

fn flag<'c>(command: &'c Command, word: &str) -> Option<&'c Arg> {
    command.get_arguments().find(|arg| {
        arg.get_long().is_some_and(|long| word == format!("--{long}"))
            || arg.get_short().is_some_and(|short| word == format!("-{short}"))
    })
}

fn takes_next_word(arg: &Arg) -> bool {
    arg.get_action().takes_values() && !arg.is_require_equals_set()
}

fn values(arg: &Arg, current: &str) -> Vec<String> {
    if matches!(arg.get_value_hint(), ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath)
    {
        return vec![FILES.to_owned()];
    }
    let last = arg.get_value_delimiter().and_then(|comma| current.rsplit_once(comma));
    let earlier = last.and_then(|(_, last)| current.strip_suffix(last)).unwrap_or_default();
    let values = arg.get_possible_values();
    offered(values.iter().map(|it| (format!("{earlier}{}", it.get_name()), it.get_help())), current)
}

fn offered(
    candidates: impl Iterator<Item = (String, Option<impl std::fmt::Display>)>,
    current: &str,
) -> Vec<String> {
    let fitting = candidates.filter(|(word, _)| word.starts_with(current));
    let lines =
        fitting.map(|(word, help)| help.map_or(word.clone(), |help| format!("{word}\t{help}")));
    lines.chain([NO_FILES.to_owned()]).collect()
}
