//! Where objects come from: a live cluster, files, or the example.

mod logs;
mod manifests;
mod usage;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use jiff::{SignedDuration, Timestamp};
use tokio::task::spawn_blocking;
use voltopo::objects::{Command, CommandFlags, WithFlags};
use voltopo::{Snapshot, Text, Version, words};
use voltopo_input::files::{self, Trace};

pub use self::manifests::read_manifests;
use crate::cluster::connection::{Connection, ConnectionArgs};
use crate::cluster::live;

const JOURNAL_NAMESPACE: &str = "kube-system";
const DEMO: &[u8] = include_bytes!("demo.yaml");
/// The example cluster's present, so that its ages never change.
const DEMO_TIME: Timestamp = Timestamp::constant(1_772_452_800, 0);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Source")]
pub struct SourceArgs {
    /// Read objects from a file, a folder, an archive, or - for standard input, and contact no cluster
    #[arg(short = 'f', long = "filename", global = true, value_name = "PATH")]
    pub files: Vec<PathBuf>,

    /// Read the built-in example cluster
    #[arg(long, global = true)]
    pub demo: bool,

    /// Model this release's scheduler [default: the server's, or the newest kubelet's]
    #[arg(long, global = true, value_name = "VERSION")]
    kube_version: Option<Version>,

    /// Where the cluster keeps the journal of repairs; only administrators may write there
    #[arg(long, global = true, value_name = "NAME", default_value = JOURNAL_NAMESPACE)]
    #[arg(value_parser = voltopo::flags::namespace)]
    journal_namespace: Text,

    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Clone)]
pub struct Source {
    pub origin: Origin,
    args: SourceArgs,
    /// The grace under which its findings are shown, unless that is the default.
    pub grace: Option<SignedDuration>,
}

#[derive(Clone)]
pub enum Origin {
    Live(Connection),
    Files,
    Demo,
}

/// The flags that point a printed command at the same source, and a fix at the same findings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    each: CommandFlags,
    /// Fixes of files are only planned.
    pub is_files: bool,
}

impl SourceArgs {
    /// Those of the kubeconfig, unless the flags have settled on one source.
    pub fn contexts(&self) -> anyhow::Result<Vec<String>> {
        let offline = [(self.demo, "--demo"), (!self.files.is_empty(), "-f")];
        let offline = offline.into_iter().find_map(|(is_given, flag)| is_given.then_some(flag));
        if let Some(flag) = offline.or(self.connection.flag_for_one_cluster()) {
            bail!("{flag} is for one cluster; leave it out, or --contexts and --all-contexts");
        }
        Ok(self.connection.contexts()?)
    }

    pub fn in_context(&self, name: &str) -> Self {
        Self { connection: self.connection.in_context(name), ..self.clone() }
    }
}

impl Source {
    pub async fn open(args: &SourceArgs) -> anyhow::Result<Self> {
        ensure!(!args.demo || args.files.is_empty(), "--demo and -f are two sources; give one");
        let origin = match (args.demo, args.files.is_empty()) {
            (true, _) => Origin::Demo,
            (false, false) => Origin::Files,
            (false, true) => Origin::Live(Connection::open(&args.connection).await?),
        };
        Ok(Self { origin, args: args.clone(), grace: None })
    }

    /// Reads it once. `namespace` is where to look when a cluster-wide list is forbidden.
    pub async fn read(&self, namespace: Option<&Text>) -> anyhow::Result<Snapshot> {
        Ok(self.read_traced(namespace, false).await?.0)
    }

    /// The same, with what files tell beside their objects. `locate` keeps the line of each.
    pub async fn read_traced(
        &self,
        namespace: Option<&Text>,
        locate: bool,
    ) -> anyhow::Result<(Snapshot, Trace)> {
        let untraced = |snapshot| (snapshot, Trace::default());
        let (snapshot, trace) = match &self.origin {
            Origin::Live(connection) => {
                untraced(live::read(&self.lister(connection, namespace), Timestamp::now()).await?)
            }
            Origin::Files => {
                // A pipe can keep a read waiting for ever, and a caught signal must still be heard.
                let paths = self.args.files.clone();
                spawn_blocking(move || files::read(&paths, Timestamp::now(), locate)).await??
            }
            Origin::Demo => untraced(files::parse("the example cluster", DEMO, DEMO_TIME)?),
        };
        Ok((self.as_asked(snapshot), trace))
    }

    /// The name of the kubeconfig's context.
    pub fn context(&self) -> Option<&Text> {
        match &self.origin {
            Origin::Live(connection) => connection.context(),
            Origin::Files | Origin::Demo => None,
        }
    }

    /// What to call it in a question.
    pub fn title(&self) -> &str {
        match &self.origin {
            Origin::Live(connection) => connection.context().unwrap_or(connection.server()),
            Origin::Files => "files",
            Origin::Demo => "the example",
        }
    }

    pub fn lister(&self, connection: &Connection, namespace: Option<&Text>) -> live::Lister {
        live::Lister::new(connection, namespace, self.journal_namespace())
    }

    pub fn journal_namespace(&self) -> &Text {
        &self.args.journal_namespace
    }

    /// Applies `--kube-version` to a snapshot of this source.
    pub fn as_asked(&self, snapshot: Snapshot) -> Snapshot {
        Snapshot { version: self.args.kube_version.or(snapshot.version), ..snapshot }
    }

    /// The namespace of the kubeconfig's context.
    pub fn namespace(&self) -> Option<&Text> {
        match &self.origin {
            Origin::Live(connection) => Some(connection.namespace()),
            Origin::Files | Origin::Demo => None,
        }
    }

    pub fn flags(&self) -> Flags {
        let mut own =
            Vec::from_iter(self.args.kube_version.map(|it| format!("--kube-version={it}")));
        let mut kubectl = Vec::new();
        match self.origin {
            Origin::Live(_) => {
                if self.journal_namespace() != JOURNAL_NAMESPACE {
                    own.push(format!("--journal-namespace={}", self.journal_namespace()));
                }
                kubectl = self.args.connection.naming_the_cluster();
            }
            Origin::Files => {
                for path in &self.args.files {
                    own.extend(["-f".to_owned(), path.display().to_string()]);
                }
            }
            Origin::Demo => own.push("--demo".to_owned()),
        }
        let grace = self.grace.map(|grace| format!("--grace={}s", grace.as_secs()));
        let each = CommandFlags {
            kubectl: joined(&kubectl),
            voltopo: joined(own.iter().chain(&kubectl)),
            fix: joined(grace.iter().chain(&own).chain(&kubectl)),
        };
        Flags { each, is_files: matches!(self.origin, Origin::Files) }
    }
}

fn joined<'a>(flags: impl IntoIterator<Item = &'a String>) -> String {
    flags.into_iter().map(|flag| format!(" {}", words::quoted(&voltopo::printable(flag)))).collect()
}

impl Flags {
    /// A command that, when pasted, reaches what this run read and not the default context.
    pub fn complete(&self, command: &Command) -> String {
        self.each.complete(command)
    }

    /// Data with complete commands. Those from files name none, so that no result depends on a path.
    pub fn in_data<'a, T>(&self, data: &'a T) -> WithFlags<'a, T> {
        WithFlags(data, if self.is_files { CommandFlags::default() } else { self.each.clone() })
    }

    /// A complete command for a sentence, in backquotes.
    pub fn quote(&self, command: &Command) -> String {
        format!("`{}`", self.complete(command))
    }
}
