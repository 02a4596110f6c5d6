//! The flags that every command takes.

use anyhow::bail;
use jiff::SignedDuration;
use voltopo::diagnose::analysis::{Options, Scope, Severity};
use voltopo::objects::{Command, Kind, Resource};
use voltopo::{Gap, Snapshot, Text, words};
use voltopo_input::files::Trace;

use super::status::Threshold;
use super::values::{duration, rule_name, suggestion};
use crate::engine::journal;
use crate::source::{Source, SourceArgs};
use crate::view::{self, Gate};

const DEFAULT_GRACE: &str = "2m";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Scope")]
pub struct Globals {
    /// Report only on this namespace, and look up names in it
    #[arg(short, long, global = true, value_name = "NAME")]
    namespace: Option<Text>,

    /// Report on the whole cluster, as is the default
    #[arg(short = 'A', long, global = true)]
    all_namespaces: bool,

    /// How long a new node, pod or claim may settle before it is reported
    #[arg(long, global = true, value_name = "DURATION", default_value = DEFAULT_GRACE, value_parser = duration)]
    grace: SignedDuration,

    /// Suppress these rules' findings, and count them
    #[arg(long, global = true, value_name = "RULE", value_delimiter = ',', value_parser = rule_name)]
    ignore: Vec<Text>,

    /// Exit with 1 at this severity or above [default: error; never with --demo]
    #[arg(long, global = true, value_name = "SEVERITY")]
    fail_on: Option<Threshold>,

    #[command(flatten)]
    pub source: SourceArgs,

    /// Whether other clusters are read after this one.
    #[arg(skip)]
    is_one_of_several: bool,
}

impl Globals {
    /// The namespace that the user named. As in kubectl, `-A` overrides it.
    pub fn namespace(&self) -> Option<&Text> {
        self.namespace.as_ref().filter(|namespace| !self.all_namespaces && !namespace.is_empty())
    }

    /// The same flags for one of several contexts.
    pub fn in_context(&self, name: &str) -> Self {
        Self { source: self.source.in_context(name), is_one_of_several: true, ..self.clone() }
    }

    /// What the flags ask of an analysis.
    pub fn options(&self) -> Options {
        let scope = Scope { namespace: self.namespace().cloned(), selector: None };
        Options { grace: self.grace, scope, ignore: self.ignore.clone() }
    }

    /// What makes this run fail.
    pub fn gate(&self) -> Gate {
        let least = match self.fail_on {
            // The example cluster is broken on purpose, which is no reason to fail.
            None if self.source.demo => None,
            None | Some(Threshold::Error) => Some(Severity::Error),
            Some(Threshold::Warning) => Some(Severity::Warning),
            Some(Threshold::Info) => Some(Severity::Info),
            Some(Threshold::Never) => None,
        };
        Gate { least, is_strict: false }
    }

    /// A `fix` with these arguments that reaches no further than this run did.
    pub fn fix_command(&self, arguments: impl IntoIterator<Item = String>) -> Command {
        let namespace = self.namespace().into_iter().flat_map(|it| ["-n".into(), it.to_string()]);
        let ignored = self.ignore.iter().map(|rule| format!("--ignore={rule}"));
        let arguments = arguments.into_iter().chain(namespace).chain(ignored);
        Command::voltopo("fix").args(arguments.map(Text::from))
    }

    /// Opens the source, whose printed fixes then repeat the grace.
    pub async fn open(&self) -> anyhow::Result<Source> {
        let mut source = Source::open(&self.source).await?;
        source.grace = Some(self.grace).filter(|grace| duration(DEFAULT_GRACE) != Ok(*grace));
        Ok(source)
    }

    /// Opens the source and reads it once.
    pub async fn read(&self) -> anyhow::Result<(Source, Snapshot)> {
        let (source, snapshot, _) = self.read_traced(false).await?;
        Ok((source, snapshot))
    }

    /// The same for a command to which an absent pod means an unused claim or an empty node.
    pub async fn read_with_doubts(&self) -> anyhow::Result<(Source, Snapshot)> {
        let (source, mut snapshot, trace) = self.read_traced(false).await?;
        snapshot.gaps.extend(trace.doubts_about_emptying(&snapshot));
        Ok((source, snapshot))
    }

    /// The same, with what files tell beside their objects. `locate` keeps the line of each.
    pub async fn read_traced(&self, locate: bool) -> anyhow::Result<(Source, Snapshot, Trace)> {
        let source = self.open().await?;
        let (snapshot, trace) = self.read_from(&source, locate).await?;
        self.ensure_scope(&snapshot)?;
        // Freeing a large cluster object by object would add a tenth to the run, just before its end.
        if !self.is_one_of_several {
            std::mem::forget(snapshot.objects.clone());
        }
        Ok((source, snapshot, trace))
    }

    /// Reads an open source, whether or not it has the namespace that was named.
    pub async fn read_from(
        &self,
        source: &Source,
        locate: bool,
    ) -> anyhow::Result<(Snapshot, Trace)> {
        let (mut snapshot, trace) = source.read_traced(self.namespace(), locate).await?;
        view::note_a_newer_release(&snapshot);
        trace.noise.iter().for_each(|line| view::note(line));
        journal::add_own_entries(source, &mut snapshot);
        Ok((snapshot, trace))
    }

    /// The same without the trace, as after a change.
    pub async fn read_again(&self, source: &Source) -> anyhow::Result<Snapshot> {
        Ok(self.read_from(source, false).await?.0)
    }

    /// A mistyped namespace has no findings, and must not pass for a healthy one.
    pub fn ensure_scope(&self, snapshot: &Snapshot) -> anyhow::Result<()> {
        let Some(namespace) = self.namespace() else { return Ok(()) };
        let objects = &snapshot.objects;
        let declared = objects.namespaces.iter().map(Resource::name);
        let used = objects
            .pods
            .iter()
            .map(Resource::namespace)
            .chain(objects.claims.iter().map(Resource::namespace));
        let left_out = snapshot.gaps.iter().filter_map(Gap::in_namespace).map(|(_, name)| name);
        let known = declared.chain(used).chain(left_out);
        // Where no namespace is listed, only pods and claims can show one.
        let could_show_it = |kind| match kind {
            Kind::Pod | Kind::PersistentVolumeClaim => objects.namespaces.is_empty(),
            _ => kind == Kind::Namespace,
        };
        let whole_kinds = snapshot.gaps.iter().filter(|gap| gap.object.is_none());
        let unread = whole_kinds.filter_map(|gap| gap.kind).any(could_show_it);
        if unread
            || known.clone().any(|name| name == namespace)
            || objects.iter().any(|object| object.namespace() == namespace)
        {
            return Ok(());
        }
        bail!("there is no namespace {namespace}{}", suggestion(words::nearest(namespace, known)))
    }
}
