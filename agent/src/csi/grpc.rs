//! Unary gRPC calls with empty requests.
//!
//! A connection lasts for one round. The kubelet also dials anew for each call, so a driver that
//! only serves connections that it already has is as good as dead.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use h2::client::SendRequest;
use h2::{Ping, PingPong};
use http::header::{CONTENT_TYPE, TE, USER_AGENT};
use http::{HeaderMap, Request};
use tokio::net::UnixStream;
use tokio::task::JoinSet;
use voltopo::objects::Health;

use super::Fault;
use crate::host::{self, Host, Identity, Root};

/// An uncompressed message of no bytes.
const EMPTY_MESSAGE: Bytes = Bytes::from_static(&[0; 5]);
const LARGEST_REPLY: usize = 64 * 1024;
/// `sockaddr_un` has room for no more.
const LONGEST_ADDRESS: usize = 107;

pub struct Connection {
    pub socket: Identity,
    requests: SendRequest<Bytes>,
    pings: Option<PingPong>,
    /// Ends the connection when it is dropped.
    _traffic: JoinSet<Result<(), h2::Error>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{message} (gRPC status {code})")]
    Status { code: u32, message: String },
    #[error("{0}")]
    Transport(#[from] h2::Error),
    #[error("{0}")]
    Malformed(&'static str),
}

impl Error {
    pub fn is_unimplemented(&self) -> bool {
        matches!(self, Self::Status { code: 12, .. })
    }

    pub fn during(self, call: &str) -> Fault {
        let health = match self {
            Self::Status { .. } if !self.is_unimplemented() => Health::NotReady,
            _ => Health::Garbage,
        };
        Fault::new(health, format_args!("{call}: {self}"))
    }
}

/// Gives up on a socket that takes longer than `limit`.
pub async fn within<T>(
    limit: Duration,
    calls: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    let hung = |_| Fault::new(Health::Hung, format_args!("no answer within {limit:?}"));
    tokio::time::timeout(limit, calls).await.map_err(hung)?
}

impl Connection {
    pub async fn open(host: &Host, path: &Path) -> Result<Self, Fault> {
        let (stream, socket) = dial(host, path).await.map_err(|error| match error.kind() {
            _ if host::is_absence(&error) => Fault::new(Health::Gone, "no such socket"),
            ErrorKind::ConnectionRefused => Fault::new(Health::Dead, "connection refused"),
            ErrorKind::WouldBlock => Fault::new(Health::Hung, "it accepts no more connections"),
            _ => Fault::new(Health::Unknown, error),
        })?;
        let handshake = h2::client::Builder::new()
            .enable_push(false)
            .max_header_list_size(LARGEST_REPLY as u32)
            .handshake(stream);
        let (requests, mut connection) =
            handshake.await.map_err(|error| Error::from(error).during("connecting"))?;
        let (pings, mut traffic) = (connection.ping_pong(), JoinSet::new());
        traffic.spawn(connection);
        Ok(Self { socket, requests, pings, _traffic: traffic })
    }

    /// Has the server answer without running any of its handlers.
    pub async fn ping(&mut self) -> Result<(), Error> {
        if let Some(pings) = &mut self.pings {
            pings.ping(Ping::opaque()).await?;
        }
        Ok(())
    }

    pub async fn call<Reply: prost::Message + Default>(
        &self,
        method: &str,
    ) -> Result<Reply, Error> {
        // Servers refuse an authority that is not a host name, such as the socket's path.
        let request = Request::post(format!("http://localhost{method}"))
            .header(CONTENT_TYPE, "application/grpc")
            .header(TE, "trailers")
            .header(USER_AGENT, concat!("voltopo-agent/", env!("CARGO_PKG_VERSION")))
            .body(())
            .map_err(|_| Error::Malformed("the method has no valid path"))?;
        let (response, mut upload) =
            self.requests.clone().ready().await?.send_request(request, false)?;
        // A server may answer and close the stream first. The response tells either way.
        let _ = upload.send_data(EMPTY_MESSAGE, true);

        let (head, mut body) = response.await?.into_parts();
        if head.headers.contains_key("grpc-status") {
            status(&head.headers)?;
        }
        let mut reply = Vec::new();
        while let Some(chunk) = body.data().await.transpose()? {
            reply.extend_from_slice(&chunk);
            if reply.len() > LARGEST_REPLY {
                return Err(Error::Malformed("the reply is too long"));
            }
            body.flow_control().release_capacity(chunk.len())?;
        }
        status(&body.trailers().await?.unwrap_or(head.headers))?;
        decode(&reply).ok_or(Error::Malformed("the reply is not the message expected"))
    }
}

async fn dial(host: &Host, path: &Path) -> io::Result<(UnixStream, Identity)> {
    let owned = path.to_owned();
    let find = move |root: &Root| {
        let real = root.resolve(owned)?;
        let too_long = real.as_os_str().len() > LONGEST_ADDRESS;
        let folder = real.parent().filter(|_| too_long).map(File::open).transpose()?;
        Ok((Identity::of(&real.symlink_metadata()?), folder, real))
    };
    let (identity, folder, real) = host.look(path.display(), find).await?;
    // An open folder has a short name.
    let address = match (&folder, real.file_name()) {
        (Some(open), Some(name)) => {
            PathBuf::from(format!("/proc/self/fd/{}", open.as_raw_fd())).join(name)
        }
        _ => real,
    };
    Ok((UnixStream::connect(address).await?, identity))
}

fn status(headers: &HeaderMap) -> Result<(), Error> {
    let header = |name| headers.get(name).map(http::HeaderValue::as_bytes);
    match header("grpc-status").and_then(|code| str::from_utf8(code).ok()?.parse().ok()) {
        Some(0) => Ok(()),
        Some(code) => {
            let message =
                percent_encoding::percent_decode(header("grpc-message").unwrap_or_default());
            Err(Error::Status { code, message: message.decode_utf8_lossy().into_owned() })
        }
        None => Err(Error::Malformed("the reply has no gRPC status")),
    }
}

/// A reply is one uncompressed message behind its length.
fn decode<Reply: prost::Message + Default>(reply: &[u8]) -> Option<Reply> {
    let (length, message) = reply.strip_prefix(&[0])?.split_first_chunk()?;
    let is_whole = usize::try_from(u32::from_be_bytes(*length)) == Ok(message.len());
    Reply::decode(message).ok().filter(|_| is_whole)
}
