//! Requests with a deadline. Reads are repeated when the server asks for that or hangs up; writes
//! never are.

use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, DATE, RETRY_AFTER};
use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::core::request::Error::BuildRequest;
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout};
use voltopo::Text;
use voltopo_input::api::protobuf;

use super::config::CONNECT;
use super::error::root_cause;
use super::{Built, Connection, Error};

pub const JSON: &str = "application/json";
/// How long a server may say nothing, unless `--request-timeout` is given. It may queue a request
/// for 15 seconds, and one that is known to be there has the minute that it allows itself.
const FIRST_SILENCE: Duration = Duration::from_secs(18);
const SILENCE: Duration = Duration::from_secs(65);
/// How often a read waits for a busy server, and for how long each time. It asks for up to 32 s.
const RETRIES: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How often a read is sent again because its connection was dropped, and after how long.
const REDIALS: u32 = 3;
const REDIAL_PAUSE: Duration = Duration::from_millis(300);
/// Far above a page of the largest objects in real use.
const LARGEST_REPLY: usize = 1 << 30;

/// A successful reply whose body is still arriving.
pub struct Reply {
    response: Response<Body>,
    sent: Instant,
    /// The request, if it is a read.
    repeatable: Option<Box<Request<Vec<u8>>>>,
    connection: Connection,
}

impl Connection {
    /// Reads a path as JSON.
    pub async fn get(&self, path: &str) -> Result<Bytes, Error> {
        let request = Request::get(path).body(Vec::new()).map_err(BuildRequest);
        self.read(request, JSON).await?.bytes().await
    }

    /// Sends any request, and reads all of its reply so that the socket can be used again.
    pub async fn fetch(&self, request: Built) -> Result<Bytes, Error> {
        self.send(request?).await?.bytes().await
    }

    /// Starts to read in one of the media types in `accept`.
    pub(in crate::cluster) async fn read(
        &self,
        request: Built,
        accept: &'static str,
    ) -> Result<Reply, Error> {
        self.send(with_header(request, ACCEPT, accept)?).await
    }

    /// Starts a watch, uncompressed so that no event waits in a buffer.
    pub async fn watch(&self, request: Built) -> Result<Reply, Error> {
        self.read(Ok(with_header(request, ACCEPT_ENCODING, "identity")?), JSON).await
    }

    /// Sends any request. A status other than success is [`Error::Refused`].
    pub async fn send(&self, request: Request<Vec<u8>>) -> Result<Reply, Error> {
        let is_read = request.method() == Method::GET;
        let (mut retries, mut redials, mut renewed) = (0..RETRIES, 0..REDIALS, false);
        loop {
            let login = self.login().await?;
            let (sent, time) = (Instant::now(), jiff::Timestamp::now());
            let response = self.within(sent, login.client.send(request.clone().map(Body::from)));
            let response = match response.await {
                Err(error) if is_read && error.is_hang_up() && redials.next().is_some() => {
                    sleep(REDIAL_PAUSE).await;
                    continue;
                }
                response => response?,
            };
            self.0.is_there.store(true, Ordering::Relaxed);
            let repeatable = is_read.then(|| Box::new(request.clone()));
            let reply = Reply { response, sent, repeatable, connection: self.clone() };
            let status = reply.response.status();
            reply.header(&DATE).into_iter().for_each(|date| self.set_clock(date, time));
            if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
                return Ok(reply);
            }
            let pause = reply.pause().filter(|pause| *pause <= LONGEST_PAUSE);
            let refusal = reply.into_refusal().await;
            if status == StatusCode::UNAUTHORIZED && login.is_renewable && !renewed {
                self.renew(&login).await?;
                renewed = true;
                if is_read {
                    continue;
                }
            }
            let Some(pause) = pause.filter(|_| is_read && retries.next().is_some()) else {
                return Err(refusal);
            };
            sleep(pause).await;
        }
    }

    /// Awaits the next step of the request that was `sent` then.
    async fn within<T>(
        &self,
        sent: Instant,
        step: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Error> {
        let (limit, spent) = match self.0.request_timeout {
            None if self.0.is_there.load(Ordering::Relaxed) => (SILENCE, Duration::ZERO),
            None => (FIRST_SILENCE, Duration::ZERO),
            Some(Duration::ZERO) => (Duration::MAX, Duration::ZERO),
            Some(limit) => (limit, sent.elapsed()),
        };
        let outcome = timeout(limit.saturating_sub(spent), step).await;
        let silent = |waited| Error::Silent { server: self.route(), waited };
        outcome.map_err(|_| silent(limit))?.map_err(|error| match root_cause(&error) {
            cause if cause == "deadline has elapsed" => silent(CONNECT),
            cause => self.unreachable(cause),
        })
    }

    fn unreachable(&self, cause: Text) -> Error {
        Error::Unreachable { server: self.route(), cause }
    }
}

impl Reply {
    /// The media type of the body.
    pub(in crate::cluster) fn content_type(&self) -> &str {
        self.header(&CONTENT_TYPE).unwrap_or_default()
    }

    /// The whole body.
    pub async fn bytes(mut self) -> Result<Bytes, Error> {
        let (request, connection) = (self.repeatable.take(), self.connection.clone());
        match (self.body().await, request) {
            (Err(error), Some(request)) if error.is_hang_up() => {
                connection.send(*request).await?.body().await
            }
            (body, _) => body,
        }
    }

    async fn body(self) -> Result<Bytes, Error> {
        let Self { response, sent, connection, .. } = self;
        let (mut body, mut all) = (response.into_body(), Vec::new());
        while let Some(chunk) = connection.within(sent, next_chunk(&mut body)).await? {
            if all.len() > LARGEST_REPLY {
                return Err(connection.unreachable("its reply does not end".into()));
            }
            all.extend_from_slice(&chunk);
        }
        Ok(all.into())
    }

    /// The next piece of a stream. It has no deadline, since a stream may rightly be quiet.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let chunk = next_chunk(self.response.body_mut()).await;
        chunk.map_err(|error| self.connection.unreachable(root_cause(&error)))
    }

    /// The stream of a reply that has switched protocols.
    pub(super) async fn upgrade(self) -> Result<hyper::upgrade::Upgraded, Error> {
        let upgraded = hyper::upgrade::on(self.response).await;
        upgraded.map_err(|cause| self.connection.unreachable(cause.to_string().into()))
    }

    fn header(&self, name: &HeaderName) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    /// How long to stay away, if the server is only busy.
    fn pause(&self) -> Option<Duration> {
        let asked = self.header(&RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
        let seconds = match self.response.status() {
            StatusCode::TOO_MANY_REQUESTS => asked.or(Some(1)),
            status => asked.filter(|_| status.is_server_error()),
        };
        seconds.map(Duration::from_secs)
    }

    async fn into_refusal(self) -> Error {
        let (server, status) = (self.connection.route(), self.response.status());
        let body = self.body().await.unwrap_or_default();
        let message = message_in(&body);
        let message = match message.trim().trim_end_matches('.') {
            "" => status.canonical_reason().unwrap_or("no reason given"),
            message => message,
        };
        Error::Refused { server, status, message: message.into() }
    }
}

fn with_header(
    request: Built,
    name: HeaderName,
    value: &'static str,
) -> Result<Request<Vec<u8>>, Error> {
    let mut request = request?;
    request.headers_mut().insert(name, HeaderValue::from_static(value));
    Ok(request)
}

async fn next_chunk(body: &mut Body) -> kube::Result<Option<Bytes>> {
    Ok(body.frame().await.transpose()?.map(|frame| frame.into_data().unwrap_or_default()))
}

/// The message of a Status, or the start of whatever a gateway sent instead.
fn message_in(body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Status {
        message: String,
    }

    match serde_json::from_slice(body) {
        Ok(Status { message }) => message,
        Err(_) => protobuf::message(body)
            .unwrap_or_else(|| format!("{:.200}", String::from_utf8_lossy(body))),
    }
}
