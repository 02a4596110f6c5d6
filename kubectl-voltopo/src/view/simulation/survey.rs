//! `simulate drain --each` and `simulate remove --each` as a table.

use std::io::{self, Write};

use itertools::Itertools;
use voltopo::simulate::{Action, Loss, Survey, Unit};
use voltopo::{Text, words};

use super::{SHOWN, all_clear};
use crate::view::style::{self, Paint};
use crate::view::{Page, table};

impl Page<'_> {
    /// `assumed` are the flags by which nodes were added.
    pub fn survey(
        &mut self,
        action: Action,
        survey: &Survey,
        namespace: Option<&Text>,
        assumed: &[String],
    ) -> io::Result<()> {
        let (verb, good_news, bad_news) = match action {
            Action::Drain => ("drain", "Each is safe to drain", "Not safe to drain"),
            Action::Remove => ("remove", "No single point of failure", "Single points of failure"),
        };
        let (noun, flag) = match survey.each {
            Unit::Zone => ("zone", "--zone "),
            Unit::Node => ("node", ""),
        };
        let (all, harmful) =
            (&survey.scenarios, survey.scenarios.iter().filter(|it| it.is_harmful()).count());
        let headings = [
            &noun.to_uppercase(),
            "NODES",
            "LOST-VOLUMES",
            "STRANDED",
            "BLOCKED",
            "MOVED",
            "WORST",
        ];
        let rows = all.iter().take(harmful.max(SHOWN)).map(row).collect_vec();
        table::write(self.out, &headings.map(str::to_owned), &rows)?;
        if rows.len() < all.len() {
            writeln!(self.out, "and {} more without harm", all.len() - rows.len())?;
        }
        writeln!(self.out)?;
        self.not_checked(&survey.not_checked)?;
        self.narrowed_to(namespace)?;

        let total = words::count(all.len(), noun);
        let Some(worst) = all.first().filter(|_| harmful > 0) else {
            let clear = all_clear(good_news, !survey.not_checked.is_empty());
            return self.sentence(&format!("{clear}, among {total}."));
        };
        let found = format!("{bad_news}: {harmful} of {total}.");
        let command = self.flags.complete(&format!(
            "kubectl voltopo simulate {verb} {flag}{}",
            [worst.name.as_str()]
                .into_iter()
                .chain(assumed.iter().map(String::as_str))
                .map(words::quoted)
                .format(" ")
        ));
        self.sentence(&format!("{} Run `{command}` for the causes.", found.paint(style::ERROR)))
    }
}

fn row(loss: &Loss) -> Vec<String> {
    let harm = |number: usize| {
        if number > 0 { number.paint(style::ERROR).to_string() } else { number.to_string() }
    };
    let lost = loss.data.iter().filter(|copy| copy.lost).map(|copy| &copy.object);
    let worst = lost.chain(loss.stranded.iter().chain(&loss.blocked).map(|it| &it.object)).next();
    vec![
        loss.name.to_string(),
        loss.node_count.to_string(),
        harm(loss.lost_volumes()),
        harm(loss.stranded.len()),
        harm(loss.blocked.len()),
        loss.moved_count.to_string(),
        worst.map_or_else(|| "<none>".to_owned(), ToString::to_string),
    ]
}
