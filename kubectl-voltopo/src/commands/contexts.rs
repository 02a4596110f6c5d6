//! `--contexts` and `--all-contexts`, for the commands that take them.

use anyhow::Result;
use futures::{StreamExt, stream};
use itertools::Itertools;

use super::Globals;
use crate::view::{Answer, Answers};

/// Each cluster is in memory whole while it is read.
const SIDE_BY_SIDE: usize = 8;

#[derive(clap::Args)]
pub struct Contexts {
    /// Read these contexts of the kubeconfig side by side
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    contexts: Vec<String>,

    /// Read every context of the kubeconfig
    #[arg(long, conflicts_with = "contexts")]
    all_contexts: bool,
}

impl Contexts {
    /// Among several, one that fails does not stop the others.
    pub async fn ask<T>(
        &self,
        globals: &Globals,
        ask: impl AsyncFn(&Globals) -> Result<T>,
    ) -> Result<Answers<T>> {
        if self.contexts.is_empty() && !self.all_contexts {
            return Ok(Answers::One(ask(globals).await?));
        }
        let all = globals.source.contexts()?;
        let names = if self.all_contexts { &all } else { &self.contexts };
        let answers = stream::iter(names.iter().unique()).map(|name| async {
            Answer::new(name.as_str().into(), ask(&globals.in_context(name)).await)
        });
        Ok(Answers::Several { clusters: answers.buffered(SIDE_BY_SIDE).collect().await })
    }
}
