//! The command line of `move`.

use clap::ArgGroup;
use jiff::SignedDuration;
use voltopo::Text;
use voltopo::objects::volume_move::Window;
use voltopo::objects::{AccessMode, LabelSelector};
use voltopo::plan::moves::{self, Waivers};

use super::requests;
use crate::commands::console::WriteArgs;
use crate::commands::selection::Selection;
use crate::commands::values::duration;
use crate::engine::MoveSettings;
use crate::view;

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo move pod/db-0 -n app                       To wherever the pod can run
  kubectl voltopo move pvc/data -n app --to-zone eu-west-1a
  kubectl voltopo move --from-zone eu-west-1b --dry-run
  kubectl voltopo move sts/db -n app --spread                Evenly over its zones
  kubectl voltopo move --from-class gp2 --class gp3
  kubectl voltopo move pvc/data -n app --to-volume pv-old    Back to a Released volume
  kubectl voltopo move --from-zone eu-west-1b -o markdown    The plan, for a ticket
  kubectl voltopo move --from-zone eu-west-1b --detach       Have the controller make the moves
  kubectl voltopo move --list                                Unfinished moves, and the disks that are kept

Exit status: 0 moved or nothing to move, 1 a move failed, was not verified or was refused,
2 could not run.";

/// Give claims new volumes with their data, where their pods can run, and keep the old disks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = ArgGroup::new("destination").args(["to_zone", "to_node", "to", "to_volume", "spread"]))]
#[command(group = ArgGroup::new("what").required(true).multiple(true).args(
    ["targets", "selector", "from_zone", "from_node", "from_class", "list", "prune", "resume", "attach"]
))]
#[command(group = ArgGroup::new("errand").args(["list", "prune", "resume", "attach"]).conflicts_with_all(
    ["selector", "from_zone", "from_node", "from_class", "destination", "by", "class", "access_mode", "snapshot_class", "max_downtime", "detach", "name", "window"]
))]
pub struct Args {
    /// The pods, claims or workloads whose volumes move; with --list or --prune, claims or volumes
    #[arg(value_name = "TYPE/NAME")]
    pub(super) targets: Vec<String>,

    #[command(flatten)]
    pub(super) selection: Selection,

    /// Every volume that only this zone reaches
    #[arg(long, value_name = "ZONE")]
    pub(super) from_zone: Option<String>,

    /// Every volume that only this node reaches
    #[arg(long, value_name = "NODE")]
    pub(super) from_node: Option<String>,

    /// Every claim of this class
    #[arg(long, value_name = "CLASS", requires = "class")]
    pub(super) from_class: Option<String>,

    /// Move to this zone [default: wherever the pod can run]
    #[arg(long, value_name = "ZONE")]
    pub(super) to_zone: Option<String>,

    /// Move to where this node reaches
    #[arg(long, value_name = "NODE")]
    pub(super) to_node: Option<String>,

    /// Move to where a node with these labels reaches
    #[arg(long, value_name = "KEY=VALUE")]
    pub(super) to: Option<LabelSelector>,

    /// Put this existing volume behind the claim, with no copy; a claim that is gone is made again
    #[arg(long, value_name = "VOLUME", requires = "targets")]
    #[arg(conflicts_with_all = ["selector", "from_zone", "from_node", "from_class", "by", "class", "access_mode", "snapshot_class"])]
    pub(super) to_volume: Option<String>,

    /// Even each workload over the zones that it can use, with the fewest moves
    #[arg(long, conflicts_with_all = ["from_class", "class", "access_mode"])]
    pub(super) spread: bool,

    /// How the data get there [default: snapshot if that can work, else copy]
    #[arg(long, value_name = "METHOD")]
    pub(super) by: Option<By>,

    /// The class of the new volumes [default: that of each claim]
    #[arg(long, value_name = "CLASS")]
    pub(super) class: Option<String>,

    /// The VolumeSnapshotClass [default: the driver's plain one, or one made for the move]
    #[arg(long, value_name = "CLASS")]
    pub(super) snapshot_class: Option<String>,

    /// The access mode of the new claims
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub(super) access_mode: Option<Mode>,

    /// The image of a copy's helper pods: one with sh, head, sleep and tar, or voltopo's own
    #[arg(long, value_name = "IMAGE", default_value = MoveSettings::IMAGE)]
    image: String,

    /// Keep the pods running, or roll back, rather than hold them off for longer
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    max_downtime: Option<SignedDuration>,

    /// How many workloads move at a time; the replicas of one always take turns
    #[arg(long, value_name = "NUMBER", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    parallel: u16,

    /// Accept the risk that a refusal names, such as stopping the last ready replica
    #[arg(long)]
    force: bool,

    /// Also change claims that Argo CD, Flux or an operator would fight over
    #[arg(long)]
    force_managed: bool,

    /// List unfinished moves, and the old disks that are kept
    #[arg(long)]
    pub(super) list: bool,

    /// Let the kept disks go, each under the policy that it had
    #[arg(long)]
    pub(super) prune: bool,

    /// With --list or --prune, only the disks that were left at least this long ago, such as 7d
    #[arg(long, value_name = "DURATION", value_parser = duration, conflicts_with_all = ["resume", "attach"], requires = "errand")]
    pub(super) older_than: Option<SignedDuration>,

    /// Create a VolumeMove, which the controller carries out
    #[arg(long, conflicts_with_all = ["image", "timeout"])]
    pub(super) detach: bool,

    /// Follow a VolumeMove to its end
    #[arg(long, value_name = "NAME", conflicts_with = "targets")]
    pub(super) attach: Option<String>,

    /// The name of the VolumeMove [default: made from the plan]
    #[arg(long, value_name = "NAME")]
    pub(super) name: Option<Text>,

    /// When the VolumeMove may stop pods, such as 2027-03-06T02:00Z/2h
    #[arg(long, value_name = "START/END", value_parser = requests::window)]
    pub(super) window: Option<Window>,

    /// Only finish the moves that were interrupted, and go on with their batches
    #[arg(long, conflicts_with = "targets")]
    pub(super) resume: bool,

    #[command(flatten)]
    pub(super) consent: WriteArgs,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Yaml,
    /// The plan for a ticket; with --yes or --attach, the report
    Markdown,
    /// The plan as a VolumeMove
    Manifest,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum By {
    Snapshot,
    Copy,
    /// No data: for a replica that its peers fill again
    Empty,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
#[expect(clippy::enum_variant_names, reason = "these are Kubernetes' names")]
pub(super) enum Mode {
    #[value(alias = "RWO")]
    ReadWriteOnce,
    #[value(alias = "RWOP")]
    ReadWriteOncePod,
    #[value(alias = "RWX")]
    ReadWriteMany,
    #[value(alias = "ROX")]
    ReadOnlyMany,
}

impl Args {
    pub(super) fn settings(&self) -> MoveSettings {
        let waivers = Waivers { force: self.force, force_managed: self.force_managed };
        MoveSettings {
            waivers,
            image: self.image.clone(),
            parallel: self.parallel.into(),
            max_downtime: self.max_downtime,
            ..MoveSettings::default()
        }
    }

    pub(super) fn changes_class(&self) -> bool {
        self.class.is_some()
    }

    /// Whether the flags can move a claim whose pod is not stuck.
    pub(super) fn asks_for_a_change(&self) -> bool {
        let names = [
            &self.from_zone,
            &self.from_node,
            &self.to_zone,
            &self.to_node,
            &self.to_volume,
            &self.class,
        ];
        names.iter().any(|it| it.is_some())
            || self.to.is_some()
            || self.spread
            || self.access_mode.is_some()
    }
}

impl From<By> for moves::By {
    fn from(by: By) -> Self {
        match by {
            By::Snapshot => Self::Snapshot,
            By::Copy => Self::Copy,
            By::Empty => Self::Empty,
        }
    }
}

impl From<Mode> for AccessMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::ReadWriteOnce => Self::ReadWriteOnce,
            Mode::ReadWriteOncePod => Self::ReadWriteOncePod,
            Mode::ReadWriteMany => Self::ReadWriteMany,
            Mode::ReadOnlyMany => Self::ReadOnlyMany,
        }
    }
}

impl From<Format> for view::Format {
    fn from(format: Format) -> Self {
        match format {
            Format::Text | Format::Markdown => Self::Text,
            Format::Json | Format::Manifest => Self::Json,
            Format::Yaml => Self::Yaml,
        }
    }
}
