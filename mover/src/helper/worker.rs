//! The thread that works on the volume, for one peer.

use std::sync::Arc;

use futures::executor::block_on;
use futures::future::{Either, select};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Helper, Role, Settings};
use crate::protocol::{Failure, Order};
use crate::sync::{self, Outlet, Sender, Volume};

type Inlet = mpsc::Receiver<Vec<u8>>;

pub(super) struct Worker {
    helper: Arc<Helper>,
    stopped: CancellationToken,
}

impl Worker {
    /// It waits for no further order once the guard is dropped.
    pub fn new(helper: &Arc<Helper>) -> (Self, DropGuard) {
        let stopped = CancellationToken::new();
        (Self { helper: Arc::clone(helper), stopped: stopped.clone() }, stopped.drop_guard())
    }

    pub fn run(self, outlet: Outlet, inlet: Inlet) {
        let Settings { role, volume, .. } = &self.helper.settings;
        let ended = Volume::open(volume, *role == Role::Receiver).and_then(|volume| match role {
            Role::Sender => self.send(&volume, outlet, inlet),
            Role::Receiver => self.receive(&volume, &outlet, inlet),
        });
        if let Some(failure) = ended.err().filter(|failure| *failure != Failure::Cancelled) {
            self.helper.report(|status| status.failure = Some(failure));
        }
    }

    fn send(&self, volume: &Volume, outlet: Outlet, inlet: Inlet) -> Result<(), Failure> {
        let helper = &*self.helper;
        if helper.status.borrow().source.is_none() {
            let source = sync::inspect(volume, &helper.meter)?;
            helper.report(|status| status.source = Some(source));
        }
        let (mut sender, mut done) = (Sender::begin(volume, &helper.meter, outlet, inlet)?, None);
        loop {
            let pass = self.ordered(|order| order.pass.filter(|pass| Some(*pass) != done))?;
            let report = sender.pass(pass.is_last, helper.settings.margin)?;
            helper.report(|status| {
                status.passed = Some((pass, report));
                status.dropped.extend(sender.dropped.clone());
            });
            done = Some(pass);
        }
    }

    fn receive(&self, volume: &Volume, outlet: &Outlet, inlet: Inlet) -> Result<(), Failure> {
        let helper = &*self.helper;
        let mut target = sync::probe(volume, false)?;
        helper.report(|status| _ = status.target.get_or_insert_with(|| target.clone()));
        let terms = self.ordered(|order| order.terms)?;
        if target.found.is_some() {
            target = sync::probe(volume, true)?;
        }
        let mut dispensable = target.lacks;
        dispensable.retain(|feature| terms.is_lenient && feature.is_attribute());
        sync::receive(volume, &helper.meter, outlet, inlet, terms.bytes, dispensable)
    }

    fn ordered<T>(&self, part: impl Fn(&Order) -> Option<T>) -> Result<T, Failure> {
        let (stopped, ordered) = (self.stopped.cancelled(), self.helper.ordered(part));
        match block_on(select(std::pin::pin!(stopped), std::pin::pin!(ordered))) {
            Either::Left(_) => Err(Failure::Cancelled),
            Either::Right((found, _)) => Ok(found),
        }
    }
}
