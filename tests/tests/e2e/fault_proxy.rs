//! A proxy between the real program and the real server, which can hold one write and
//! spoil chosen requests.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::fmt::rfc2822::DateTimePrinter;
use jiff::{SignedDuration, Timestamp};
use voltopo_tests::{ControlPlane, Process, wait_until};

/// When a write is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The server has not seen it.
    Before,
    /// The server has made it, and the program has not heard so.
    After,
}

/// What becomes of a request in place of its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its connection breaks.
    Cut,
    Status(u16),
    /// A watch opens, and then neither delivers nor ends. Those that are open stall too.
    Stall,
    /// A watch opens, delivers nothing, and ends on time.
    Swallow,
}

pub struct FaultProxy {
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
    /// Only steps with these words count.
    bait: &'static str,
    is_holding: bool,
    passes: Option<bool>,
    /// For the requests whose first line has these words.
    faults: Vec<(&'static str, Fault)>,
    spoilt: Vec<String>,
    /// How far ahead the server's clock seems to be.
    skew: SignedDuration,
}

impl FaultProxy {
    pub fn start(plane: &ControlPlane) -> Result<Self> {
        let mut kubectl = plane.kubectl()?.args(["proxy", "--port=0"]).spawn()?;
        kubectl.wait_for_output("Starting to serve on ")?;
        let server = kubectl.stdout()?.split_whitespace().last().context("no address")?.to_owned();
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (url, shared) =
            (format!("http://{}", listener.local_addr()?), Arc::<Shared>::default());
        let theirs = shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, shared) = (server.clone(), theirs.clone());
                thread::spawn(move || forward(&client, &server, &shared));
            }
        });
        Ok(Self { url, shared, _plain_http: kubectl })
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
        self.trap("", step, moment, start)
    }

    /// The same, once the first step with these words has been made.
    pub fn hold_at(
        &self,
        words: &'static str,
        start: impl FnOnce() -> Result<Process>,
    ) -> Result<Process> {
        self.trap(words, 1, Moment::After, start)
    }

    fn trap(
        &self,
        bait: &'static str,
        step: usize,
        moment: Moment,
        start: impl FnOnce() -> Result<Process>,
    ) -> Result<Process> {
        let mut state = self.shared.state.lock().unwrap();
        (state.trap, state.bait) = (Some((step - 1, moment)), bait);
        drop(state);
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

    /// Spoils each request whose first line has these words.
    pub fn fail(&self, words: &'static str, fault: Fault) {
        self.shared.state.lock().unwrap().faults.push((words, fault));
    }

    /// How many requests with these words have been spoilt.
    pub fn refusals(&self, words: &str) -> usize {
        self.shared.state.lock().unwrap().spoilt.iter().filter(|it| it.contains(words)).count()
    }

    /// A server dates its objects itself, so only its clock can make them look old.
    pub fn skew(&self, ahead: SignedDuration) {
        self.shared.state.lock().unwrap().skew = ahead;
    }

    pub fn heal(&self) {
        self.shared.state.lock().unwrap().faults.clear();
        self.shared.decided.notify_all();
    }
}

/// Whether a write is a step of a plan, and not an Event, the touch of a claim or the journal's.
pub fn is_step(write: &str) -> bool {
    let path = write.split(' ').nth(1).unwrap_or_default();
    ["/events", "/configmaps", "/leases", "/nodereports"].iter().all(|it| !path.contains(it))
        && !write.contains("voltopo.dev/touched")
}

impl State {
    fn fault(&self, line: &str) -> Option<Fault> {
        self.faults.iter().find(|(words, _)| line.contains(words)).map(|(_, fault)| *fault)
    }
}

impl Shared {
    fn notice(&self, request: &str) -> Option<Moment> {
        let mut state = self.state.lock().unwrap();
        let harmless = ["dryRun=All", r#""dryRun":["All"]"#, "/selfsubject"];
        if request.starts_with("GET") || harmless.iter().any(|it| request.contains(it)) {
            return None;
        }
        state.writes.push(request.to_owned());
        let counts = is_step(request) && request.contains(state.bait);
        match state.trap.take_if(|_| counts) {
            Some((0, moment)) => return Some(moment),
            Some((left, moment)) => state.trap = Some((left - 1, moment)),
            None => {}
        }
        None
    }

    /// Returns whether the request was stalled, once it no longer is.
    fn stall(&self, line: &str) -> bool {
        let is_stalled = |state: &mut State| state.fault(line) == Some(Fault::Stall);
        let mut state = self.state.lock().unwrap();
        let was_stalled = is_stalled(&mut state);
        drop(self.decided.wait_while(state, is_stalled).unwrap());
        was_stalled
    }

    fn hold(&self) -> io::Result<()> {
        let mut state = self.state.lock().unwrap();
        state.is_holding = true;
        let mut state = self.decided.wait_while(state, |state| state.passes.is_none()).unwrap();
        let passes = state.passes.take() == Some(true);
        if passes { Ok(()) } else { Err(io::ErrorKind::ConnectionAborted.into()) }
    }
}

/// One connection, which carries one request at a time.
struct Link<'a> {
    client: &'a TcpStream,
    server: &'a TcpStream,
    shared: &'a Shared,
    /// The first line of the request that is being answered.
    line: Mutex<String>,
    holds_reply: AtomicBool,
}

fn forward(client: &TcpStream, server: &str, shared: &Shared) -> io::Result<()> {
    let server = &TcpStream::connect(server)?;
    let link = Link { client, server, shared, line: <_>::default(), holds_reply: false.into() };
    let hang_up = |_: io::Result<()>| [client, server].map(|it| it.shutdown(Shutdown::Both));
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    thread::scope(|scope| {
        scope.spawn(|| hang_up(link.replies()));
        let _ = hang_up(link.requests());
    });
    Ok(())
}

impl Link<'_> {
    fn requests(&self) -> io::Result<()> {
        let (mut client, mut server) = (BufReader::new(self.client), self.server);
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
            let line = head.lines().next().unwrap_or_default();
            let fault = self.shared.state.lock().unwrap().fault(line);
            if let Some(fault) = fault {
                return self.spoil(line, fault);
            }
            line.clone_into(&mut self.line.lock().unwrap());
            match self.shared.notice(&format!("{line} {body}")) {
                Some(Moment::Before) => self.shared.hold()?,
                Some(Moment::After) => self.holds_reply.store(true, Ordering::SeqCst),
                None => {}
            }
            server.write_all((head + &body).as_bytes())?;
        }
    }

    fn spoil(&self, line: &str, fault: Fault) -> io::Result<()> {
        self.shared.state.lock().unwrap().spoilt.push(line.to_owned());
        let mut client = self.client;
        let mut answer =
            |status| write!(client, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n");
        match fault {
            Fault::Cut => {}
            Fault::Status(status) => answer(status)?,
            Fault::Stall => _ = answer(200).map(|()| self.shared.stall(line))?,
            Fault::Swallow => {
                answer(200)?;
                let seconds =
                    line.split(['&', ' ']).find_map(|it| it.strip_prefix("timeoutSeconds="));
                thread::sleep(Duration::from_secs(seconds.unwrap().parse().unwrap()));
            }
        }
        Ok(())
    }

    fn replies(&self) -> io::Result<()> {
        let (mut client, mut server, mut buffer) = (self.client, self.server, [0; 1 << 14]);
        loop {
            let length = server.read(&mut buffer)?;
            let line = self.line.lock().unwrap().clone();
            if self.shared.stall(&line) || length == 0 {
                return Ok(());
            }
            if self.holds_reply.swap(false, Ordering::SeqCst) {
                self.shared.hold()?;
            }
            redate(&mut buffer[..length], self.shared.state.lock().unwrap().skew);
            client.write_all(&buffer[..length])?;
        }
    }
}

fn redate(reply: &mut [u8], skew: SignedDuration) {
    const HEADER: &[u8] = b"\r\nDate: ";
    if skew.is_zero() || !reply.starts_with(b"HTTP/") {
        return;
    }
    let at = reply.windows(HEADER.len()).position(|it| it == HEADER).unwrap() + HEADER.len();
    let date =
        DateTimePrinter::new().timestamp_to_rfc9110_string(&(Timestamp::now() + skew)).unwrap();
    reply[at..at + date.len()].copy_from_slice(date.as_bytes());
}
