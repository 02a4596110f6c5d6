//! Prometheus metrics. Each scrape makes them anew, so what is gone leaves no series behind.

use std::fmt::Debug;
use std::time::Duration;

use prometheus::{IntCounterVec, IntGaugeVec, Opts, Registry, Result, TextEncoder};
use voltopo::objects::{CsiNode, DriverReport, FolderState, Health, MountState, ReportStatus};

use crate::facts::{Facts, leading_entries};

pub fn render(facts: &Facts) -> Result<String> {
    let scrape = Scrape(Registry::new_custom(Some("voltopo_agent".to_owned()), None)?);
    scrape.gauge("build_info", "The agent's version.", ["version"], [([crate::VERSION], 1)])?;
    let published = [([""; 0], facts.writes.last_succeeded.into())];
    scrape.gauge(
        "report_published",
        "Whether the last write of the report succeeded.",
        [],
        published,
    )?;

    let writes =
        IntCounterVec::new(Opts::new("report_writes_total", "Writes of the report."), &["result"])?;
    writes.get_metric_with_label_values(&["success"])?.inc_by(facts.writes.succeeded);
    writes.get_metric_with_label_values(&["failure"])?.inc_by(facts.writes.failed);
    scrape.0.register(Box::new(writes))?;

    if let Some(status) = facts.status(Duration::ZERO) {
        scrape.node(&status)?;
        scrape.drivers(&status, facts.csi_node.as_ref())?;
        scrape.volumes(&status)?;
    }
    TextEncoder::new().encode_to_string(&scrape.0.gather())
}

struct Scrape(Registry);

impl Scrape {
    fn node(&self, status: &ReportStatus) -> Result<()> {
        let hardware = format!("{:?}", status.machine.hardware);
        let node = [status.summary.provider.as_str(), &hardware, &status.kubelet.dir];
        self.gauge(
            "node_info",
            "What the node is.",
            ["provider", "hardware", "kubelet_dir"],
            [(node, 1)],
        )?;
        let checks = [
            (["registry"], status.kubelet.registry_read.into()),
            (["mounts"], status.mounts_error.is_empty().into()),
            (["folders"], status.folders_error.is_empty().into()),
        ];
        self.gauge(
            "check_complete",
            "Whether the agent could see all that a check needs.",
            ["check"],
            checks,
        )
    }

    fn drivers(&self, status: &ReportStatus, csi_node: Option<&CsiNode>) -> Result<()> {
        let drivers = || leading_entries(status);
        let each = |name, help, value: &dyn Fn(&DriverReport) -> Option<i64>| {
            let series = drivers().filter_map(|it| Some(([&it.name], value(it)?)));
            self.gauge(name, help, ["driver"], series)
        };
        each("driver_up", "Whether the driver answers and is ready.", &|it| {
            (it.health != Health::Unknown).then_some((it.health == Health::Healthy).into())
        })?;
        each("driver_watched", "Whether it registers where the kubelet looks.", &|it| {
            Some(it.watched.into())
        })?;
        let limit = |driver: &DriverReport| match &driver.node {
            Some(node) => node.max_volumes.map(i64::from),
            None => csi_node?.registration(&driver.name)?.allocatable.count?.try_into().ok(),
        };
        each("driver_max_volumes", "How many of its volumes the node can have.", &limit)?;

        let help = "The driver's topology keys whose node label is missing or has another value.";
        each("driver_topology_mismatches", help, &|it| {
            let (segments, labels) = (it.node.as_ref()?.topology.iter(), &status.topology_labels);
            let differing = segments.filter(|(key, value)| !labels.has(key, value));
            (!labels.is_empty()).then(|| differing.count() as i64)
        })?;

        let states = drivers().map(|it| {
            let [health, registrar] = [it.health, it.registrar].map(|state| format!("{state:?}"));
            ([it.name.to_string(), it.version.to_string(), health, registrar], 1)
        });
        let labels = ["driver", "version", "health", "registrar"];
        self.gauge("driver_info", "The driver's version and state.", labels, states)
    }

    fn volumes(&self, status: &ReportStatus) -> Result<()> {
        fn tally<S: PartialEq + Debug>(
            state: S,
            all: impl Iterator<Item = S>,
        ) -> ([String; 1], i64) {
            ([format!("{state:?}")], all.filter(|found| *found == state).count() as i64)
        }

        let mounts = [MountState::Mounted, MountState::NotMounted, MountState::Unknown]
            .map(|state| tally(state, status.mounts.iter().map(|it| it.state)));
        self.gauge("pod_volumes", "Pods' CSI file-system volumes.", ["state"], mounts)?;

        use FolderState::{Empty, HasData, Missing, Present, Unknown};
        let folders = [HasData, Empty, Present, Missing, Unknown]
            .map(|state| tally(state, status.folders.iter().map(|it| it.state)));
        self.gauge("local_folders", "Paths of local and hostPath volumes.", ["state"], folders)
    }

    fn gauge<const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
        series: impl IntoIterator<Item = ([impl AsRef<str> + Debug; N], i64)>,
    ) -> Result<()> {
        let gauge = IntGaugeVec::new(Opts::new(name, help), &labels)?;
        for (values, value) in series {
            gauge.get_metric_with_label_values(&values)?.set(value);
        }
        self.0.register(Box::new(gauge))
    }
}
