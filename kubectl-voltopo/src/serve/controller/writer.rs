//! Brings many small objects in line with each analysis, at a steady pace.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;
use voltopo::objects::Kind;

use super::Controller;
use crate::cluster::connection::{Connection, Error};
use crate::serve::Analysis;
use crate::view::note;

pub(super) trait Writer {
    type Item;
    const KIND: Kind;
    /// The least time between two writes.
    const PAUSE: Duration;

    /// What is to be written now, most urgent first.
    fn due(&mut self, latest: &Analysis) -> Vec<Self::Item>;

    async fn write(&mut self, connection: &Connection, item: Self::Item) -> Result<(), Error>;
}

pub(super) async fn keep_writing<W: Writer>(controller: &Controller, mut writer: W) -> Infallible {
    let (mut analyses, mut is_failing) = (controller.analyses.clone(), false);
    loop {
        let latest = analyses.borrow_and_update().clone();
        for item in latest.map(|it| writer.due(&it)).unwrap_or_default() {
            let written = writer.write(&controller.connection, item).await;
            let count = (W::KIND, written.is_ok());
            controller.stats.send_modify(|stats| *stats.writes.entry(count).or_default() += 1);
            if let (Err(error), false) = (&written, is_failing) {
                note(&format!("warning: cannot write {}: {error}", W::KIND.plural()));
            }
            is_failing = written.is_err();
            sleep(W::PAUSE).await;
            if analyses.has_changed().unwrap_or_default() {
                break;
            }
        }
        if analyses.changed().await.is_err() {
            return std::future::pending().await;
        }
    }
}
