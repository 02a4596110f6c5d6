//! Runs scripts in a helper pod.
//!
//! When a command ends, its exec stream can lose what is still on the way and report success. So a
//! script never ends: it sends its verdict after its output, and waits for us to hang up.

use k8s_openapi::api::core::v1::Pod;
use kube::api::AttachParams;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use voltopo::objects::Ref;
use voltopo::procedure::moves::manifests::{CONTAINER, MOUNT};

use super::{Error, Result};
use crate::engine;
use crate::engine::api::Api;

const BUFFER: usize = 256 << 10;
/// The length of a verdict: a script's first complaints, padded with spaces.
const VERDICT: usize = 300;
/// How much of an answer is kept.
const ANSWER: usize = 1000;

#[derive(Clone, Copy)]
pub struct Helper<'a> {
    pub api: &'a Api,
    pub pod: &'a Ref,
}

/// What a script prints.
pub struct Output<'a> {
    pod: &'a Ref,
    stream: Box<dyn AsyncRead + Send + Unpin>,
    /// What follows the verdict. It is random, so that no volume holds it.
    mark: String,
    /// The last bytes read, which may turn out to be the verdict.
    held: Vec<u8>,
    has_ended: bool,
    /// Hangs up when it is dropped.
    _connection: Box<dyn Send>,
}

impl<'a> Helper<'a> {
    pub async fn start(
        self,
        script: &str,
        argument: &str,
        has_input: bool,
    ) -> Result<(Output<'a>, Option<impl AsyncWrite + Unpin + use<>>)> {
        let client = self.api.connection.client().await?;
        let pods = kube::Api::<Pod>::namespaced(client, &self.pod.namespace);
        let parameters =
            AttachParams::default().container(CONTAINER).stdin(has_input).stderr(false);
        let parameters = parameters.max_stdin_buf_size(BUFFER).max_stdout_buf_size(BUFFER);
        let mark = format!("{:032x}", fastrand::u128(..));
        let command = ["sh", "-c", &with_verdict(script, &mark), "sh", MOUNT, argument];
        let mut process = match pods.exec(&self.pod.name, command, &parameters).await {
            Err(kube::Error::Api(status)) if (400..429).contains(&status.code) => {
                let (object, message) = (self.pod.clone(), status.message.as_str().into());
                return Err(engine::Error::Refused { verb: "run a command in", object, message });
            }
            Err(kube::Error::Api(status)) => return Err(self.broken(status.message)),
            started => started.map_err(|cause| self.broken(cause))?,
        };
        let (stream, input) =
            (process.stdout().ok_or_else(|| self.broken("no stream"))?, process.stdin());
        Ok((Output::new(self.pod, stream, mark, process), input))
    }

    pub async fn output(self, script: &str, argument: &str) -> Result<String> {
        let (output, _) = self.start(script, argument, false).await?;
        output.text().await
    }

    pub async fn number(self, script: &str) -> Result<u64> {
        let output = self.output(script, "").await?;
        output.parse().map_err(|_| failed(self.pod, &format!("{output:?} is no size")))
    }

    pub fn broken(self, cause: impl ToString) -> engine::Error {
        broken(self.pod, cause)
    }
}

impl<'a> Output<'a> {
    fn new(
        pod: &'a Ref,
        stream: impl AsyncRead + Send + Unpin + 'static,
        mark: String,
        connection: impl Send + 'static,
    ) -> Self {
        let (stream, _connection) = (Box::new(stream), Box::new(connection));
        Self { pod, stream, mark, held: Vec::new(), has_ended: false, _connection }
    }

    /// Some more bytes, or `None` once the script has succeeded.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        if self.has_ended {
            return Ok(None);
        }
        self.held.reserve(BUFFER);
        if self.stream.read_buf(&mut self.held).await.map_err(|it| broken(self.pod, it))? == 0 {
            return Err(broken(self.pod, "the stream ended early"));
        }
        let tail = self.held.split_off(self.held.len().saturating_sub(VERDICT + self.mark.len()));
        let bytes = std::mem::replace(&mut self.held, tail);
        match self.held.strip_suffix(self.mark.as_bytes()).map(<[u8]>::trim_ascii) {
            Some([]) => self.has_ended = true,
            Some(said) => return Err(failed(self.pod, &String::from_utf8_lossy(said))),
            None => {}
        }
        Ok(Some(bytes))
    }

    pub async fn text(mut self) -> Result<String> {
        let mut text = Vec::new();
        while let Some(bytes) = self.next().await? {
            text.extend(bytes);
            text.truncate(ANSWER);
        }
        Ok(String::from_utf8_lossy(&text).trim().to_owned())
    }
}

fn with_verdict(script: &str, mark: &str) -> String {
    format!(
        r#"exec 3>&1
        said=$({{ ({script}) || echo "exit status $?" >&2; }} 2>&1 >&3 | head -c {VERDICT})
        LC_ALL=C printf '%-{VERDICT}s{mark}' "$said"
        exec sleep infinity"#
    )
}

fn failed(pod: &Ref, said: &str) -> engine::Error {
    Error::Script { pod: pod.short().into(), said: said.into() }.into()
}

fn broken(pod: &Ref, cause: impl ToString) -> engine::Error {
    Error::Broken { pod: pod.short().into(), cause: cause.to_string().into() }.into()
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::io::Cursor;
    use std::process::Command;

    use voltopo::objects::Kind;

    use super::*;

    /// How many bytes a script gives when its stream loses the last few.
    async fn length(script: &str, lost: usize) -> std::result::Result<usize, String> {
        let script = with_verdict(script, "mark").replace("exec sleep infinity", "");
        let mut bytes = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
        bytes.truncate(bytes.len() - lost);
        let pod = Ref::cluster_scoped(Kind::Pod, &"helper".into());
        let (mut output, mut length) =
            (Output::new(&pod, Cursor::new(bytes), "mark".into(), ()), 0);
        while let Some(bytes) = output.next().await.map_err(|it| it.to_string())? {
            length += bytes.len();
        }
        Ok(length)
    }

    #[tokio::test]
    async fn only_a_whole_stream_with_no_complaint_is_a_success() {
        for size in [0, 1, BUFFER - 1, BUFFER - VERDICT - 1, 3 * BUFFER] {
            assert_eq!(length(&format!("head -c {size} /dev/zero"), 0).await, Ok(size));
        }
        for (script, lost, words) in [
            ("echo data", 1, "ended early"),
            ("true", VERDICT + 4, "ended early"),
            ("echo data; exit 3", 0, "exit status 3"),
            ("echo cannot set é >&2", 0, "cannot set é"),
            ("yes again >&2", 0, "again"),
        ] {
            let error = length(script, lost).await.unwrap_err();
            assert!(error.contains(words), "{script}: {error}");
        }
    }
}
