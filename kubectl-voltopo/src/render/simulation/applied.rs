//! `simulate apply` as text.

use std::io::{self, Write};

use voltopo::simulate::Applied;
use voltopo::words;

use super::{ONE_OUTCOME, all_clear, tally};
use crate::render::Page;
use crate::render::style::{ERROR, GOOD, WARNING};

impl Page<'_> {
    pub fn applied(&mut self, applied: &Applied) -> io::Result<()> {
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

        let found = tally(&[
            (applied.stranded.len(), "pod", "stranded (no node could take it)", ERROR),
            (applied.blocked.len(), "object", "blocked", ERROR),
            (applied.broken.len(), "finding", "brought about", WARNING),
            (
                applied.moved.iter().filter(|it| it.risk.is_some()).count(),
                "pod",
                "at risk",
                WARNING,
            ),
        ]);
        let found = if found.is_empty() {
            all_clear("nothing breaks", !applied.not_checked.is_empty())
        } else {
            found
        };
        let (placed, mended) = (
            words::count(applied.moved.len(), "new pod"),
            words::count(applied.mended.len(), "finding"),
        );
        self.sentence(&format!("Applying this: {found}; {placed} placed, {mended} mended."))?;
        if applied.moved.is_empty() { Ok(()) } else { self.sentence(ONE_OUTCOME) }
    }
}
