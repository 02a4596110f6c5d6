//! `serve`: watches the cluster, serves its findings as Prometheus metrics, and can act on them.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::future::OptionFuture;
use jiff::SignedDuration;
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;
use voltopo::Text;

use super::values::{duration, rule_name};
use super::{Globals, Status};
use crate::cluster::live::{State, View};
use crate::engine::unattended::Bounds;
use crate::engine::{Deadline, Engine};
use crate::serve::controller::Controller;
use crate::serve::controller::moves::{self, Mover};
use crate::serve::{self, Analyser, Sources};
use crate::signals::Signals;
use crate::source::{Origin, Source};
use crate::view::note;
use voltopo::flags::Listen;
use voltopo::words;

const EXAMPLES: &str = "\
It only reads, unless --events, --fix safe, --moves or --tell-agents makes it a controller. Of
several controllers, only the one that holds the Lease writes.

Examples:
  kubectl voltopo serve
  kubectl voltopo serve --listen :9737 --grace 5m
  kubectl voltopo serve --events --fix safe --fix-namespace app
  kubectl voltopo serve --demo";

/// How long a controller has to reach a safe point and give up its Lease.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);

/// Watch the cluster, and serve its findings as Prometheus metrics or as Events
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// Where to serve /metrics, /healthz and /readyz; :PORT for every IPv4 address
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9737")]
    listen: Listen,

    /// Write each error as a Warning Event on the pods that it blocks, and on their claims
    #[arg(long)]
    events: bool,

    /// How often to write an Event again, which must be less than the server's --event-ttl
    #[arg(long, value_name = "DURATION", default_value = "20m", value_parser = duration, requires = "events")]
    event_refresh: SignedDuration,

    /// Which fixes to make unasked
    #[arg(long, value_name = "WHICH", default_value = "off")]
    fix: Fix,

    /// Fix only these rules' findings
    #[arg(long = "fix-rule", value_name = "RULE", value_delimiter = ',', value_parser = rule_name)]
    fix_rules: Vec<Text>,

    /// Fix only findings that concern these namespaces, and change nothing in any other
    #[arg(long = "fix-namespace", value_name = "NAME", value_delimiter = ',')]
    fix_namespaces: Vec<Text>,

    /// The most changes that fixes may make in an hour
    #[arg(long, value_name = "NUMBER", default_value_t = 10)]
    max_changes_per_hour: usize,

    /// Carry out VolumeMoves, with this image of voltopo for the helpers of a copy
    #[arg(long, value_name = "IMAGE")]
    moves: Option<String>,

    /// Only roll back the VolumeMoves that are under way, as the chart does before it is uninstalled
    #[arg(long, hide = true, conflicts_with = "moves")]
    wind_down: bool,

    /// Tell each node's agent the paths of its local volumes
    #[arg(long)]
    tell_agents: bool,

    /// Where controllers keep the Lease voltopo-controller [default: the journal's namespace]
    #[arg(long, value_name = "NAME")]
    lease_namespace: Option<Text>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Fix {
    Off,
    Safe,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let mut signals = Signals::new().context("could not listen for signals")?;
        let deadline = Deadline::default();
        let mut serving = pin!(self.serve(globals, &deadline));
        tokio::select! {
            () = signals.next() => deadline.interrupt(),
            ended = &mut serving => return ended.map(|()| Status::Clean),
        }
        if self.is_controller() {
            timeout(SHUTDOWN_TIMEOUT, serving).await.ok();
        }
        Ok(Status::Clean)
    }

    fn is_controller(&self) -> bool {
        self.events || self.fix == Fix::Safe || self.tell_agents || self.moves.is_some()
    }

    fn bounds(&self, globals: &Globals) -> Bounds {
        let namespaces = match self.fix_namespaces.as_slice() {
            [] => globals.namespace().into_iter().cloned().collect(),
            given => given.to_vec(),
        };
        let (rules, changes_per_hour) = (self.fix_rules.clone(), self.max_changes_per_hour);
        Bounds { rules, namespaces, changes_per_hour }
    }

    async fn serve(&self, globals: &Globals, deadline: &Deadline) -> anyhow::Result<()> {
        let (source, namespace) = (Source::open(&globals.source).await?, globals.namespace());
        let ((publisher, analyses), stats) = (watch::channel(None), watch::Sender::default());
        let again = Arc::new(Notify::new());
        let (views, controller) = match &source.origin {
            Origin::Live(connection) => {
                let engine = Engine::new(&source, None, namespace, deadline.clone());
                if self.wind_down {
                    return Ok(moves::wind_down(&engine.requests()?).await?);
                }
                let lease_namespace = self.lease_namespace.as_ref();
                let controller = Controller {
                    event_refresh: self.events.then_some(self.event_refresh.unsigned_abs()),
                    fixes: (self.fix == Fix::Safe).then(|| self.bounds(globals)),
                    mover: self
                        .moves
                        .clone()
                        .map(|image| Mover { engine: engine.for_the_mover(), image }),
                    tells_agents: self.tell_agents,
                    lease_namespace: lease_namespace.unwrap_or(source.journal_namespace()).clone(),
                    connection: connection.clone(),
                    engine: engine.for_the_controller(),
                    options: globals.options(),
                    analyses: analyses.clone(),
                    analyse_again: again.clone(),
                    stats: stats.clone(),
                };
                (controller.engine.views(), self.is_controller().then_some(controller))
            }
            Origin::Files | Origin::Demo => {
                ensure!(
                    !self.is_controller(),
                    "a controller needs a live cluster, not -f or --demo"
                );
                let snapshot = Some(source.read(namespace).await?);
                (watch::channel(View { snapshot, state: State::Fresh }).1, None)
            }
        };
        let listener = TcpListener::bind(self.listen.0.as_slice()).await.with_context(|| {
            format!(
                "cannot listen on {}; choose another address with --listen",
                words::listed(&self.listen.0)
            )
        })?;
        note(&format!("Serving http://{}/metrics", listener.local_addr()?));

        let analyser = Analyser {
            source,
            options: globals.options(),
            wants_notices: self.events,
            wants_paths: self.tell_agents,
            again,
        };
        let judging = async {
            ensure_scope(views.clone(), globals).await?;
            analyser.run(views.clone(), publisher).await
        };
        let stats = controller.is_some().then(|| stats.subscribe());
        let sources = Sources { views: views.clone(), analyses, stats };
        tokio::select! {
            Err(error) = judging => Err(error),
            ended = serve::answer(listener, sources) => Ok(ended?),
            Some(()) = OptionFuture::from(controller.as_ref().map(Controller::run)) => Ok(()),
        }
    }
}

/// A mistyped namespace must not be served as healthy, but one may be deleted later on.
async fn ensure_scope(mut views: watch::Receiver<View>, globals: &Globals) -> anyhow::Result<()> {
    let first = views.wait_for(|view| !matches!(view.state, State::Loading(_))).await;
    let snapshot = first.ok().and_then(|view| view.snapshot.clone());
    snapshot.map_or(Ok(()), |snapshot| globals.ensure_scope(&snapshot))
}
