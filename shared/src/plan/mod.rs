//! What to change, proved on a copy of the objects.

pub(crate) mod cures;
pub mod fixes;
pub mod moves;
mod notices;

pub use self::notices::{Notice, notices};
use crate::diagnose::analysis::{Options, Report};
use crate::model::placement::Model;

/// Every finding with its way out: the one report that may be shown. A fix that fails its proof,
/// or that a tool would revert, is manual in it. The model is as it was afterwards.
pub fn check(model: &mut Model<'_>, options: &Options) -> Report {
    let mut report = cures::analyse(model, options);
    fixes::downgrade_unproved(&mut report.findings, model.cluster.snapshot, options);
    report.summary.count_fixes(&report.findings);
    report
}

/// How many findings are younger than the grace. That takes no proof.
pub fn count_settling(model: &mut Model<'_>, options: &Options) -> usize {
    cures::analyse(model, options).summary.settling
}
