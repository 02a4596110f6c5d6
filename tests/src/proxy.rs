//! Proxies on loopback that lead every tunnel to one control plane.

use std::net::Ipv4Addr;
use std::sync::{Arc, mpsc};

use anyhow::{Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::ControlPlane;

/// A running proxy.
pub struct Proxy {
    /// Its address, as `127.0.0.1:PORT`.
    pub address: String,
    /// What each client has asked for: the head of its request, or for SOCKS the host.
    pub asked: mpsc::Receiver<String>,
    _runtime: Runtime,
}

impl Proxy {
    /// `scheme` is `http`, `socks5`, or `https` with the server's own certificate.
    pub fn start(plane: &ControlPlane, scheme: &'static str) -> Result<Self> {
        let runtime = Runtime::new()?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let (address, server) =
            (listener.local_addr()?.to_string(), plane.url().replace("https://", ""));
        let (tls, (log, asked)) = (acceptor(plane)?, mpsc::channel());
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (tls, log, server) = (tls.clone(), log.clone(), server.clone());
                tokio::spawn(async move {
                    match scheme {
                        "https" => tunnel(tls.accept(client).await?, false, &server, &log).await,
                        _ => tunnel(client, scheme == "socks5", &server, &log).await,
                    }
                });
            }
        });
        Ok(Self { address, asked, _runtime: runtime })
    }
}

/// TLS with the server's own certificate.
pub(crate) fn acceptor(plane: &ControlPlane) -> Result<TlsAcceptor> {
    let chain =
        CertificateDer::pem_file_iter(plane.file("apiserver.crt"))?.collect::<Result<_, _>>()?;
    let key = PrivateKeyDer::from_pem_file(plane.file("apiserver.key"))?;
    #[expect(deprecated, reason = "the client chooses the cryptography, and this follows it")]
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key)?;
    Ok(TlsAcceptor::from(Arc::new(config)))
}

async fn tunnel(
    client: impl AsyncRead + AsyncWrite + Unpin,
    is_socks: bool,
    server: &str,
    log: &mpsc::Sender<String>,
) -> Result<()> {
    let mut client = BufReader::new(client);
    log.send(if is_socks { socks(&mut client).await? } else { connect(&mut client).await? })?;
    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(server).await?).await?;
    Ok(())
}

async fn connect(client: &mut BufReader<impl AsyncRead + AsyncWrite + Unpin>) -> Result<String> {
    let mut head = String::new();
    while client.read_line(&mut head).await? > "\r\n".len() {}
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    Ok(head)
}

/// SOCKS 5 for a host that is given by name, with or without a password.
async fn socks(client: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> Result<String> {
    client.read_u8().await?;
    let mut asked = Vec::new();
    if counted(client).await?.contains(&2) {
        client.write_all(&[5, 2]).await?;
        client.read_u8().await?;
        asked = [counted(client).await?, b":".into(), counted(client).await?, b"@".into()].concat();
        client.write_all(&[1, 0]).await?;
    } else {
        client.write_all(&[5, 0]).await?;
    }
    ensure!(client.read_u32().await? == 0x05_01_00_03, "expected a CONNECT to a name");
    asked.extend(counted(client).await?);
    client.read_u16().await?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    Ok(String::from_utf8(asked)?)
}

/// A length, and that many bytes.
async fn counted(client: &mut (impl AsyncRead + Unpin)) -> Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
