//! The command through which exec reaches a helper's sockets.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::protocol::SILENCE;

const PAUSE: Duration = Duration::from_millis(20);
const BUFFER: usize = 256 << 10;

/// Joins this process's input and output to a socket, until either ends.
pub fn bridge(socket: &Path) -> io::Result<()> {
    let began = Instant::now();
    let mut helper = loop {
        match UnixStream::connect(socket) {
            // It may be just starting.
            Err(_) if began.elapsed() < SILENCE => thread::sleep(PAUSE),
            connected => break connected?,
        }
    };
    let mut upstream = helper.try_clone()?;
    thread::spawn(move || {
        pump(&mut io::stdin(), &mut upstream);
        upstream.shutdown(Shutdown::Both).ok();
    });
    // Rust's own standard output would hold bytes back until a line ends.
    pump(&mut helper, &mut File::from(io::stdout().as_fd().try_clone_to_owned()?));
    Ok(())
}

/// With its types known, `io::copy` would splice, which locks a pipe's reader out while it waits.
fn pump(from: &mut dyn Read, to: &mut dyn Write) {
    io::copy(&mut BufReader::with_capacity(BUFFER, from), to).ok();
}
