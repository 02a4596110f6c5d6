//! `simulate apply` as text.

use std::io::{self, Write};

use anstyle::Style;
use itertools::Itertools;
use voltopo::diagnose::analysis::Severity;
use voltopo::simulate::Review;
use voltopo::words;

use super::{ONE_OUTCOME, all_clear, tally};
use crate::view::Page;
use crate::view::style::{ERROR, GOOD, Paint, WARNING};

impl Page<'_> {
    pub fn applied(&mut self, review: &Review) -> io::Result<()> {
        let applied = &review.applied;
        self.stuck("stranded", &applied.stranded)?;
        self.stuck("blocked", &applied.blocked)?;
        applied.broken.iter().try_for_each(|finding| self.finding(finding))?;
        for finding in &applied.mended {
            let was = format!("Until now: {}", finding.message);
            self.entry(&format!("mended[{}]", finding.rule), GOOD, &finding.object, "", &was)?;
            writeln!(self.out)?;
        }
        self.moved(&applied.moved, "COULD RUN ON")?;
        self.not_checked(&applied.not_checked)?;
        self.left(&applied.left)?;
        let kinds = review.passed_over.iter().map(|it| &it.kind).sorted().dedup_with_count();
        let kinds = kinds.map(|(count, kind)| format!("{kind} ({count})")).join(", ");
        if !kinds.is_empty() {
            self.sentence(&format!(
                "Passed over, as they start no pod with a volume now: {kinds}."
            ))?;
        }

        let broken = |severity| applied.broken.iter().filter(|it| it.severity == severity).count();
        let at_risk = applied.moved.iter().filter(|it| it.risk.is_some()).count();
        let of_pods = tally(&[
            (applied.stranded.len(), "pod", "stranded (no node could take it)", ERROR),
            (applied.blocked.len(), "object", "blocked", ERROR),
            (at_risk, "pod", "at risk", WARNING),
        ]);
        let counts = [
            (broken(Severity::Error), "new error", ERROR),
            (broken(Severity::Warning), "new warning", WARNING),
        ];
        let of_findings = (counts.into_iter().filter(|(count, ..)| *count > 0))
            .map(|(count, noun, style)| words::count(count, noun).paint(style).to_string());
        let found = of_findings.chain(Some(of_pods).filter(|it| !it.is_empty())).join(", ");
        let found = if found.is_empty() {
            all_clear("nothing breaks", !applied.not_checked.is_empty())
        } else {
            found
        };
        let good = tally(&[
            (applied.moved.len(), "new pod", "placed", Style::new()),
            (applied.mended.len(), "finding", "mended", GOOD),
        ]);
        let parts = [found, good].into_iter().filter(|part| !part.is_empty());
        self.sentence(&format!("Applying this: {}.", parts.format("; ")))?;
        if applied.moved.is_empty() { Ok(()) } else { self.sentence(ONE_OUTCOME) }
    }
}
