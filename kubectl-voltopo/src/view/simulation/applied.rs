//! `simulate apply`.

use itertools::Itertools;
use voltopo::diagnose::analysis::Severity;
use voltopo::simulate::Review;

use super::{ONE_OUTCOME, all_clear, tally};
use crate::view::{Document, Phrase, Tone};

impl Document {
    pub fn applied(&mut self, review: &Review) {
        let applied = &review.applied;
        self.stuck("stranded", &applied.stranded);
        self.stuck("blocked", &applied.blocked);
        applied.broken.iter().for_each(|finding| self.finding(finding));
        for finding in &applied.mended {
            let was = format!("Until now: {}", finding.message);
            self.entry(
                Tone::Good.of(format!("mended[{}]", finding.rule)),
                &finding.object,
                "",
                &was,
            );
            self.blank();
        }
        self.moved(&applied.moved, "COULD RUN ON");
        self.not_checked(&applied.not_checked);
        self.left(&applied.left);
        let kinds = review.passed_over.iter().map(|it| &it.kind).sorted().dedup_with_count();
        let kinds = kinds.map(|(count, kind)| format!("{kind} ({count})")).join(", ");
        if !kinds.is_empty() {
            self.say(format!("Passed over, as they start no pod with a volume now: {kinds}."));
        }

        let broken = |severity| applied.broken.iter().filter(|it| it.severity == severity).count();
        let at_risk = applied.moved.iter().filter(|it| it.risk.is_some()).count();
        let found = tally(&[
            (broken(Severity::Error), "new error", "", Tone::Error),
            (broken(Severity::Warning), "new warning", "", Tone::Warning),
            (applied.stranded.len(), "pod", "stranded (no node could take it)", Tone::Error),
            (applied.blocked.len(), "object", "blocked", Tone::Error),
            (at_risk, "pod", "at risk", Tone::Warning),
        ]);
        let found = if found.is_empty() {
            all_clear("nothing breaks", !applied.not_checked.is_empty())
        } else {
            found
        };
        let good = tally(&[
            (applied.moved.len(), "new pod", "placed", Tone::Plain),
            (applied.mended.len(), "finding", "mended", Tone::Good),
        ]);
        self.say(
            Phrase::from("Applying this: ").then(Phrase::joined([found, good], "; ")).plain("."),
        );
        if !applied.moved.is_empty() {
            self.say(ONE_OUTCOME);
        }
    }
}
