//! Findings as plain lines, for the reports that other programs display.

use itertools::Itertools;
use voltopo::diagnose::analysis::Finding;
use voltopo::simulate::Stuck;
use voltopo::words;

use crate::source::Flags;

/// All that the text says about a finding below its heading.
pub fn details(finding: &Finding, flags: &Flags) -> String {
    let reach = match (finding.blocks.as_slice(), finding.affects.as_slice()) {
        ([], []) => None,
        ([], affected) => Some(format!("affects: {}", words::listed(affected))),
        (blocked, _) => {
            Some(format!("blocks: {}", words::listed(blocked.iter().map(|it| &it.pod))))
        }
    };
    let (data, fix) = (&finding.data, &finding.fix);
    let risk = if data.at_risk { "AT RISK: " } else { "" };
    [format!("{}: {}", finding.object, finding.message)]
        .into_iter()
        .chain(reach)
        .chain(finding.evidence.iter().map(|line| format!("why: {line}")))
        .chain([
            format!("data: {risk}{}", data.note),
            format!("fix: {}: {}", fix.safety, fix.summary),
        ])
        .chain(fix.commands.iter().map(|line| flags.complete(line)))
        .join("\n")
}

/// The same for an object that a simulation finds stuck.
pub fn stuck(stuck: &Stuck, flags: &Flags) -> String {
    [format!("{}: {}", stuck.object, stuck.cause)]
        .into_iter()
        .chain(stuck.evidence.iter().map(|line| format!("why: {line}")))
        .chain(stuck.commands.iter().map(|line| flags.complete(line)))
        .join("\n")
}
