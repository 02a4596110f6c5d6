//! A command in a pod, as a stream of bytes each way.
//!
//! kube's own cuts the input into frames of 4 KiB, and asks for a protocol that the server has to
//! translate. Version 4 goes through to the kubelet as it is.

use std::future::ready;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::{Sink, SinkExt, StreamExt, TryStreamExt};
use http::header::{
    CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use hyper_util::rt::TokioIo;
use kube::api::AttachParams;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_util::io::StreamReader;
use voltopo::objects::{Kind, Ref};

use super::{Connection, Error, collection};

/// The first byte of each message.
const INPUT: u8 = 0;
const OUTPUT: u8 = 1;
const COMPLAINT: u8 = 2;
const STATUS: u8 = 3;
/// How much of what a command complains of is kept.
const LONGEST_COMPLAINT: usize = 500;
/// The buffers are sized by this. Larger ones are cleared and shifted more often than they are filled.
const TLS_RECORD: usize = 16 << 10;

/// Puts each write into a message.
struct Input<S>(S);

impl Connection {
    /// If the command fails, so does reading, with what it has complained of.
    pub async fn exec(
        &self,
        pod: &Ref,
        container: &str,
        command: Vec<String>,
    ) -> Result<impl AsyncRead + AsyncWrite + Send + Unpin + use<>, Error> {
        let parameters = AttachParams::default().container(container).stdin(true);
        let pods = collection(Kind::Pod, Some(&pod.namespace));
        let mut request = pods.exec(&pod.name, command, &parameters)?;
        for (name, value) in [
            (CONNECTION, "Upgrade"),
            (UPGRADE, "websocket"),
            (SEC_WEBSOCKET_VERSION, "13"),
            (SEC_WEBSOCKET_KEY, &generate_key()),
            (SEC_WEBSOCKET_PROTOCOL, "v4.channel.k8s.io"),
        ] {
            request.headers_mut().extend(value.parse().map(|value| (name, value)));
        }
        let upgraded = TokioIo::new(self.send(request).await?.upgrade().await?);
        let config = WebSocketConfig::default()
            .read_buffer_size(TLS_RECORD)
            .write_buffer_size(3 * TLS_RECORD);
        let socket = WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await;
        let (sink, messages) = socket.split();

        let mut complaint = Vec::new();
        let output = messages.map_err(io::Error::other).try_filter_map(move |message| {
            ready(if message.is_binary() {
                open(message.into_data(), &mut complaint)
            } else {
                Ok(None)
            })
        });
        Ok(tokio::io::join(StreamReader::new(output), Input(sink.sink_map_err(io::Error::other))))
    }
}

impl<S: Sink<Message, Error = io::Error> + Unpin> AsyncWrite for Input<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        std::task::ready!(self.0.poll_ready_unpin(context))?;
        let part = bytes.get(..TLS_RECORD - 1).unwrap_or(bytes);
        self.0.start_send_unpin(Message::binary([&[INPUT], part].concat()))?;
        Poll::Ready(Ok(part.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_flush_unpin(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_close_unpin(context)
    }
}

/// The output in a message, if it has any.
fn open(message: Bytes, complaint: &mut Vec<u8>) -> io::Result<Option<Bytes>> {
    match message.split_first() {
        Some((&OUTPUT, _)) => return Ok(Some(message.slice(1..))),
        Some((&COMPLAINT, more)) => {
            complaint.extend(more);
            complaint.truncate(LONGEST_COMPLAINT);
        }
        Some((&STATUS, status)) => {
            let status: Value = serde_json::from_slice(status).unwrap_or_default();
            if let Some(verdict) = status["message"].as_str() {
                let said = format!("{} {verdict}", String::from_utf8_lossy(complaint).trim());
                return Err(io::Error::other(said.trim()));
            }
        }
        _ => {}
    }
    Ok(None)
}
