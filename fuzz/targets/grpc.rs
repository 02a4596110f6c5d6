//! A driver's reply over a real socket: its status, its message and its body, separated by 0xff.
#![no_main]

use std::sync::LazyLock;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response};
use tokio::net::UnixListener;
use voltopo_agent::Connection;
use voltopo_fuzz::NODE;

static SOCKET: LazyLock<UnixListener> =
    LazyLock::new(|| UnixListener::bind(NODE.root.path().join("csi.sock")).unwrap());

async fn answer(trailers: HeaderMap, body: Bytes) -> Result<(), h2::Error> {
    let mut connection = h2::server::handshake(SOCKET.accept().await.unwrap().0).await?;
    while let Some((_, mut respond)) = connection.accept().await.transpose()? {
        let mut stream = respond.send_response(Response::new(()), false)?;
        stream.send_data(body.clone(), false)?;
        stream.send_trailers(trailers.clone())?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(3, |byte| *byte == 0xff);
    let [status, message, body] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let mut trailers = HeaderMap::new();
    for (name, value) in [("grpc-status", status), ("grpc-message", message)] {
        if let Ok(value) = HeaderValue::from_bytes(value) {
            trailers.insert(name, value);
        }
    }
    NODE.runtime.block_on(async {
        LazyLock::force(&SOCKET);
        let server = tokio::spawn(answer(trailers, Bytes::copy_from_slice(body)));
        let connection = Connection::open(&NODE.host, "/csi.sock".as_ref()).await.unwrap();
        match connection.call::<String>("/csi.v1.Identity/Probe").await {
            Ok(_) => {
                assert_eq!(str::from_utf8(status).unwrap().trim().parse(), Ok(0));
                assert_eq!(body[..5], [&[0], &(body.len() as u32 - 5).to_be_bytes()[..]].concat());
            }
            Err(error) => drop(error.during("Probe")),
        }
        server.abort();
    });
});
