//! A key that is made for one helper and never leaves it. Each side trusts only the other's.

use std::io;
use std::sync::Arc;

use tokio::io::BufReader;
use tokio::time::timeout;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::version::TLS13;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream};

use super::Role;
use crate::protocol::{SILENCE, Stream};

const NAME: &str = "mover";
/// rustls reads 4 KiB at a time, and by itself writes 64.
const BUFFER: usize = 256 << 10;

pub(super) type Secured = TlsStream<BufReader<Box<dyn Stream>>>;

pub(super) struct Identity {
    pub certificate: CertificateDer<'static>,
    key: PrivatePkcs8KeyDer<'static>,
}

impl Identity {
    pub fn new() -> io::Result<Self> {
        let made =
            rcgen::generate_simple_self_signed([NAME.to_owned()]).map_err(io::Error::other)?;
        Ok(Self { certificate: made.cert.into(), key: made.signing_key.serialize_der().into() })
    }

    /// Succeeds only if the other end has the key to `peer`.
    pub async fn secure(
        &self,
        stream: Box<dyn Stream>,
        role: Role,
        peer: &[u8],
    ) -> io::Result<Secured> {
        let mut roots = RootCertStore::empty();
        roots.add(peer.into()).map_err(io::Error::other)?;
        let stream = BufReader::with_capacity(BUFFER, stream);
        let handshake = async {
            io::Result::Ok(match role {
                Role::Sender => {
                    let config = self.client(roots).map_err(io::Error::other)?;
                    let name = ServerName::try_from(NAME).map_err(io::Error::other)?;
                    TlsConnector::from(Arc::new(config)).connect(name, stream).await?.into()
                }
                Role::Receiver => {
                    let config = self.server(roots).map_err(io::Error::other)?;
                    TlsAcceptor::from(Arc::new(config)).accept(stream).await?.into()
                }
            })
        };
        let mut secured: Secured = timeout(SILENCE, handshake).await??;
        if let TlsStream::Client(client) = &mut secured {
            client.get_mut().1.set_buffer_limit(Some(BUFFER));
        }
        Ok(secured)
    }

    fn client(&self, roots: RootCertStore) -> Result<ClientConfig, Cause> {
        let builder = ClientConfig::builder_with_provider(provider());
        let builder = builder.with_protocol_versions(&[&TLS13])?.with_root_certificates(roots);
        Ok(builder.with_client_auth_cert(self.chain(), self.key.clone_key().into())?)
    }

    fn server(&self, roots: RootCertStore) -> Result<ServerConfig, Cause> {
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider());
        let builder = ServerConfig::builder_with_provider(provider());
        let builder = builder.with_protocol_versions(&[&TLS13])?;
        let builder = builder.with_client_cert_verifier(verifier.build()?);
        Ok(builder.with_single_cert(self.chain(), self.key.clone_key().into())?)
    }

    fn chain(&self) -> Vec<CertificateDer<'static>> {
        vec![self.certificate.clone()]
    }
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[expect(deprecated, reason = "kube uses ring, and a second provider would double the build")]
fn provider() -> Arc<CryptoProvider> {
    let cipher_suites = vec![ring::cipher_suite::TLS13_AES_128_GCM_SHA256];
    Arc::new(CryptoProvider { cipher_suites, ..ring::default_provider() })
}
