//! A forwarder between the real program and the real server, which can hold one write.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use anyhow::{Context, Result};
use voltopo_tests::{ControlPlane, Process, wait_until};

/// When a write is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The server has not seen it.
    Before,
    /// The server has made it, and the program has not heard so.
    After,
}

pub struct Gate {
    pub url: String,
    shared: Arc<Shared>,
    _plain_http: Process,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    decided: Condvar,
}

#[derive(Default)]
struct State {
    /// Every request that is not a read or a dry run: its first line and its body.
    writes: Vec<String>,
    /// How many steps are still let through.
    trap: Option<(usize, Moment)>,
    is_holding: bool,
    passes: Option<bool>,
    is_cut: bool,
}

impl Gate {
    pub fn start(plane: &ControlPlane) -> Result<Self> {
        let mut proxy = plane.kubectl()?.args(["proxy", "--port=0"]).spawn()?;
        proxy.wait_for_output("Starting to serve on ")?;
        let server = proxy.stdout()?.split_whitespace().last().context("no address")?.to_owned();
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (url, shared) =
            (format!("http://{}", listener.local_addr()?), Arc::<Shared>::default());
        let theirs = shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, shared) = (server.clone(), theirs.clone());
                thread::spawn(move || forward(client, &server, &shared));
            }
        });
        Ok(Self { url, shared, _plain_http: proxy })
    }

    /// The writes since the last call.
    pub fn writes(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.state.lock().unwrap().writes)
    }

    /// Runs `start`, and returns when its step with this number, counted from 1, is being held.
    pub fn hold(
        &self,
        step: usize,
        moment: Moment,
        start: impl FnOnce() -> Result<Process>,
    ) -> Result<Process> {
        self.shared.state.lock().unwrap().trap = Some((step - 1, moment));
        let process = start()?;
        wait_until("a step to be held", || Ok(self.shared.state.lock().unwrap().is_holding))
            .with_context(|| format!("{:?} {:?}", process.stdout(), process.stderr()))?;
        Ok(process)
    }

    /// Lets what is held go on, or breaks its connection.
    pub fn release(&self, passes: bool) {
        let mut state = self.shared.state.lock().unwrap();
        (state.passes, state.is_holding) = (Some(passes), false);
        self.shared.decided.notify_all();
    }

    /// While cut, every request breaks its connection.
    pub fn cut(&self, is_cut: bool) {
        self.shared.state.lock().unwrap().is_cut = is_cut;
    }
}

/// Whether a write is a step of a plan, and not an Event or the touch of a claim.
pub fn is_step(write: &str) -> bool {
    !write.contains("/events?") && !write.contains("voltopo.dev/touched")
}

impl Shared {
    fn notice(&self, request: &str) -> io::Result<Option<Moment>> {
        let mut state = self.state.lock().unwrap();
        if state.is_cut {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        let harmless = ["dryRun=All", r#""dryRun":["All"]"#, "selfsubjectaccessreviews"];
        if request.starts_with("GET") || harmless.iter().any(|it| request.contains(it)) {
            return Ok(None);
        }
        state.writes.push(request.to_owned());
        match state.trap.take_if(|_| is_step(request)) {
            Some((0, moment)) => return Ok(Some(moment)),
            Some((left, moment)) => state.trap = Some((left - 1, moment)),
            None => {}
        }
        Ok(None)
    }

    fn hold(&self) -> io::Result<()> {
        let mut state = self.state.lock().unwrap();
        state.is_holding = true;
        let mut state = self.decided.wait_while(state, |state| state.passes.is_none()).unwrap();
        let passes = state.passes.take() == Some(true);
        if passes { Ok(()) } else { Err(io::ErrorKind::ConnectionAborted.into()) }
    }
}

fn forward(client: TcpStream, server: &str, shared: &Shared) -> io::Result<()> {
    let (server, holds_reply) = (TcpStream::connect(server)?, AtomicBool::new(false));
    let hang_up = |_: io::Result<()>| [&client, &server].map(|it| it.shutdown(Shutdown::Both));
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    thread::scope(|scope| {
        scope.spawn(|| hang_up(replies(&server, &client, shared, &holds_reply)));
        let _ = hang_up(requests(&client, &server, shared, &holds_reply));
    });
    Ok(())
}

fn requests(
    client: &TcpStream,
    mut server: &TcpStream,
    shared: &Shared,
    holds_reply: &AtomicBool,
) -> io::Result<()> {
    let mut client = BufReader::new(client);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if client.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let body = io::read_to_string(client.by_ref().take(length.unwrap_or(0)))?;
        match shared.notice(&format!("{} {body}", head.lines().next().unwrap_or_default()))? {
            Some(Moment::Before) => shared.hold()?,
            Some(Moment::After) => holds_reply.store(true, Ordering::SeqCst),
            None => {}
        }
        server.write_all((head + &body).as_bytes())?;
    }
}

fn replies(
    mut server: &TcpStream,
    mut client: &TcpStream,
    shared: &Shared,
    holds_reply: &AtomicBool,
) -> io::Result<()> {
    let mut buffer = [0; 1 << 14];
    loop {
        let length = server.read(&mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        if holds_reply.swap(false, Ordering::SeqCst) {
            shared.hold()?;
        }
        client.write_all(&buffer[..length])?;
    }
}
