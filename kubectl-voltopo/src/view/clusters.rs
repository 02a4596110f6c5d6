//! One question, as one cluster or several have answered it.

use serde::Serialize;
use voltopo::{Text, words};

use super::{Document, Tone};

#[derive(Serialize)]
#[serde(untagged)]
pub enum Answers<T> {
    One(T),
    Several { clusters: Vec<Answer<T>> },
}

#[derive(Serialize)]
pub struct Answer<T> {
    context: Text,
    #[serde(flatten)]
    outcome: Outcome<T>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome<T> {
    Read(T),
    Unread { error: Text },
}

impl<T> Answer<T> {
    pub fn new(context: Text, result: anyhow::Result<T>) -> Self {
        let unread = |error| Outcome::Unread { error: format!("{error:#}").into() };
        Self { context, outcome: result.map_or_else(unread, Outcome::Read) }
    }
}

impl<T> Answers<T> {
    /// Each with its context if there are several, or why it could not be had.
    pub fn each(&self) -> Vec<(Option<&Text>, Result<&T, &Text>)> {
        let clusters = match self {
            Self::One(answer) => return vec![(None, Ok(answer))],
            Self::Several { clusters } => clusters.iter(),
        };
        let each = clusters.map(|Answer { context, outcome }| match outcome {
            Outcome::Read(answer) => (Some(context), Ok(answer)),
            Outcome::Unread { error } => (Some(context), Err(error)),
        });
        each.collect()
    }

    /// Once the others have been printed, a cluster that was not read must not pass.
    pub fn ensure_all_read(&self) -> anyhow::Result<()> {
        let each = self.each();
        let unread = each.iter().filter(|(_, it)| it.is_err()).filter_map(|(context, _)| *context);
        let unread: Vec<&Text> = unread.collect();
        anyhow::ensure!(
            unread.is_empty(),
            "{} of {} could not be read: {}",
            unread.len(),
            words::count(each.len(), "cluster"),
            words::listed(unread)
        );
        Ok(())
    }
}

impl Document {
    pub fn context(&mut self, context: &Text) {
        self.heading(Tone::Info.of("context"), context);
    }

    pub fn unread_cluster(&mut self, error: &Text) {
        self.say(Tone::Error.of("Not checked").plain(format!(": {error}")));
    }
}
