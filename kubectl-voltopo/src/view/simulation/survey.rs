//! `simulate drain --each` and `simulate remove --each`.

use voltopo::objects::Command;
use voltopo::simulate::{Action, Loss, Survey, Unit};
use voltopo::{Text, words};

use super::{SHOWN, all_clear};
use crate::view::{Document, NONE, Phrase, Tone};

impl Document {
    /// `assumed` are the flags by which nodes were added.
    pub fn survey(
        &mut self,
        action: Action,
        survey: &Survey,
        namespace: Option<&Text>,
        assumed: &[String],
    ) {
        let (verb, good_news, bad_news) = match action {
            Action::Drain => ("drain", "Each is safe to drain", "Not safe to drain"),
            Action::Remove => ("remove", "No single point of failure", "Single points of failure"),
        };
        let (noun, flag) = match survey.each {
            Unit::Zone => ("zone", Some("--zone")),
            Unit::Node => ("node", None),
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
        let shown = harmful.max(SHOWN);
        self.table(headings, all.iter().take(shown).map(row));
        if shown < all.len() {
            self.say(format!("and {} more without harm", all.len() - shown));
        }
        self.blank();
        self.not_checked(&survey.not_checked);
        self.narrowed_to(namespace);

        let total = words::count(all.len(), noun);
        let Some(worst) = all.first().filter(|_| harmful > 0) else {
            let clear = all_clear(good_news, !survey.not_checked.is_empty());
            return self.say(clear.plain(format!(", among {total}.")));
        };
        let found = format!("{bad_news}: {harmful} of {total}.");
        let command = Command::voltopo("simulate").args([verb]).args(flag).args([&worst.name]);
        let command = self.flags.quote(&command.args(assumed));
        self.say(Tone::Error.of(found).plain(format!(" Run {command} for the causes.")));
    }
}

fn row(loss: &Loss) -> Vec<Phrase> {
    let harm =
        |number: usize| if number > 0 { Tone::Error } else { Tone::Plain }.of(number.to_string());
    let lost = loss.data.iter().filter(|copy| copy.lost).map(|copy| &copy.object);
    let worst = lost.chain(loss.stranded.iter().chain(&loss.blocked).map(|it| &it.object)).next();
    vec![
        loss.name.as_str().into(),
        loss.node_count.to_string().into(),
        harm(loss.lost_volumes()),
        harm(loss.stranded.len()),
        harm(loss.blocked.len()),
        loss.moved_count.to_string().into(),
        worst.map_or_else(|| NONE.into(), |object| object.to_string().into()),
    ]
}
