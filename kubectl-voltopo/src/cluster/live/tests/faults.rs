//! Replies that a real server cannot be made to give on demand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tempfile::NamedTempFile;
use voltopo::objects::Kind;

use super::super::State;
use super::watching::{fresh, woken};
use super::{Client, pod, pod_names};

const PODS: &str = "/api/v1/pods?";
/// No reply at all.
const SILENCE: &str = "";
/// After a reply that ends so, the connection is closed.
const HANG_UP: &str = "\0";

/// A server that gives each reply in a script once, to the first request that holds its words.
/// Otherwise its lists are empty and its watches quiet.
struct Script {
    client: Client,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Script {
    fn play(mut script: Vec<(&'static str, String)>, flags: &[&str]) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let server = format!("--server=http://{}", listener.local_addr()?);
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = requests.clone();
        thread::spawn(move || {
            let mut open = Vec::new();
            for mut socket in listener.incoming().flatten() {
                let request = head(&socket);
                let answer = match script.iter().position(|(words, _)| request.contains(words)) {
                    Some(index) => script.remove(index).1,
                    None if request.contains("watch=true") => "HTTP/1.1 200 OK\r\n\r\n".to_owned(),
                    None => {
                        reply("200 OK", r#"{"gitVersion": "v1.34.3", "metadata": {}, "items": []}"#)
                    }
                };
                log.lock().unwrap().push(request);
                socket.write_all(answer.trim_end_matches(HANG_UP).as_bytes()).ok();
                open.extend((!answer.ends_with(HANG_UP)).then_some(socket));
            }
        });
        let flags = [&[server.as_str()], flags].concat();
        Ok(Self { client: Client::open(NamedTempFile::new()?.path(), &flags)?, requests })
    }

    fn count(&self, words: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|request| request.contains(words)).count()
    }
}

fn head(socket: &TcpStream) -> String {
    let lines = BufReader::new(socket.take(1 << 16)).lines().map_while(Result::ok);
    itertools::join(lines.take_while(|line| !line.is_empty()), "\n")
}

fn reply(head: &str, body: &str) -> String {
    format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

fn page(name: &str, next: &str) -> String {
    reply(
        "200 OK",
        &json!({"metadata": {"continue": next}, "items": [pod("app", name)]}).to_string(),
    )
}

fn busy(seconds: u32) -> String {
    reply(&format!("429 Too Many Requests\r\nretry-after: {seconds}"), "slow down")
}

#[test]
fn an_expired_list_starts_again_from_nothing() -> Result<()> {
    let pages = [page("deleted", "1"), reply("410 Gone", ""), page("a", "2"), page("b", "")];
    let script = Script::play(pages.map(|page| (PODS, page)).into(), &[])?;
    assert_eq!(pod_names(&script.client.read(None)?), ["a", "b"]);
    assert_eq!((script.count(PODS), script.count("continue=")), (4, 2));
    Ok(())
}

#[test]
fn an_expired_watch_lists_again() -> Result<()> {
    let expired = reply("200 OK", "{\"type\": \"ERROR\", \"object\": {\"code\": 410}}\n");
    let pods = [page("deleted", ""), expired, page("new", "")];
    let script = Script::play(pods.map(|reply| (PODS, reply)).into(), &[])?;
    fresh(&mut script.client.watch(), |seen| pod_names(seen) == ["new"])?;
    assert_eq!(script.count("nodes?&limit"), 2, "nodes and CSINodes are listed once each");
    Ok(())
}

#[test]
fn a_server_that_falls_silent_makes_the_data_stale() -> Result<()> {
    let version = reply("200 OK", r#"{"gitVersion": "v1.34.3"}"#);
    let replies = vec![("/version", version), (PODS, page("a", "")), ("/version", SILENCE.into())];
    let script = Script::play(replies, &[])?;
    let stale =
        woken(&mut script.client.watch(), |view| matches!(view.state, State::Stale { .. }))?;
    assert_eq!(pod_names(&stale.snapshot.unwrap()), ["a"]);
    Ok(())
}

#[test]
fn a_kind_that_may_not_be_watched_is_never_called_fresh() -> Result<()> {
    // The read is sent again after a pause, so the refusal comes later than the other watches open.
    let replies = [HANG_UP.to_owned(), reply("403 Forbidden", "")];
    let script = Script::play(replies.map(|reply| ("/pods?&watch", reply)).into(), &[])?;
    let first = woken(&mut script.client.watch(), |view| view.snapshot.is_some())?;
    assert!(matches!(first.state, State::Stale { .. }), "{:?}", first.state);
    Ok(())
}

#[test]
fn a_busy_server_is_asked_again_but_not_for_ever() -> Result<()> {
    let script = Script::play(vec![(PODS, busy(0)), (PODS, busy(0)), (PODS, page("a", ""))], &[])?;
    assert_eq!(pod_names(&script.client.read(None)?), ["a"]);

    for (replies, asked) in [(vec![(PODS, busy(0)); 50], 11), (vec![(PODS, busy(3600))], 1)] {
        let script = Script::play(replies, &[])?;
        let error = script.client.read(None).unwrap_err().to_string();
        assert!(error.contains("429: slow down. The server is over"), "{error}");
        assert_eq!(script.count(PODS), asked);
    }
    Ok(())
}

#[test]
fn a_write_is_never_repeated() -> Result<()> {
    for fault in [busy(0), HANG_UP.to_owned()] {
        let script = Script::play(vec![("DELETE", fault)], &[])?;
        let Client { connection, runtime } = &script.client;
        let request = http::Request::delete("/object").body(Vec::new())?;
        assert!(runtime.block_on(connection.send(request)).is_err());
        assert_eq!(script.count("DELETE"), 1);
    }
    Ok(())
}

#[test]
fn a_read_whose_connection_is_dropped_is_sent_again() -> Result<()> {
    for fault in [HANG_UP.to_owned(), page("a", "").replace("]", "") + HANG_UP] {
        let script = Script::play(vec![(PODS, fault), (PODS, page("a", ""))], &[])?;
        assert_eq!(pod_names(&script.client.read(None)?), ["a"]);
    }
    let script = Script::play(vec![(PODS, HANG_UP.to_owned()); 50], &[])?;
    assert!(script.client.read(None).unwrap_err().to_string().starts_with("cannot reach"));
    assert_eq!(script.count(PODS), 4);
    Ok(())
}

#[test]
fn the_longest_pause_that_a_server_asks_for_is_kept() -> Result<()> {
    let script = Script::play(vec![(PODS, busy(32))], &[])?;
    let Client { connection, runtime } = &script.client;
    let read =
        async { tokio::time::timeout(Duration::from_millis(500), connection.get(PODS)).await };
    assert!(runtime.block_on(read).is_err(), "it gave up, or asked again too soon");
    Ok(())
}

#[test]
fn silence_is_given_up_on() -> Result<()> {
    let half_a_page = page("a", "").replace("]}", "").replace("}}", "");
    for fault in [("/version", SILENCE.to_owned()), (PODS, half_a_page)] {
        let script = Script::play(vec![fault], &["--request-timeout=300ms"])?;
        let error = script.client.read(None).unwrap_err().to_string();
        assert!(error.starts_with("no answer from http://127.0.0.1:"), "{error}");
    }
    Ok(())
}

#[test]
fn a_server_without_protobuf_is_asked_for_json() -> Result<()> {
    let replies = vec![(PODS, reply("406 Not Acceptable", "")), (PODS, page("a", ""))];
    assert_eq!(pod_names(&Script::play(replies, &[])?.client.read(None)?), ["a"]);
    Ok(())
}

#[test]
fn broken_protobuf_is_an_error() -> Result<()> {
    let broken =
        reply("200 OK\r\ncontent-type: application/vnd.kubernetes.protobuf", "k8s\0\x12\x09");
    let script = Script::play(vec![(PODS, broken), (PODS, page("a", ""))], &[])?;
    let error = script.client.read(None).unwrap_err().to_string();
    assert!(error.contains("its list of pods is broken (malformed protobuf)"), "{error}");
    assert_eq!(script.count(PODS), 1);
    Ok(())
}

#[test]
fn failing_events_are_a_gap_and_failing_pods_an_error() -> Result<()> {
    let failure = reply("500 Internal Server Error", r#"{"message": "etcd is down"}"#);
    let script = Script::play(vec![("/events?", failure.clone())], &[])?;
    let gaps = script.client.read(None)?.gaps;
    assert_eq!(Vec::from_iter(gaps.iter().map(|gap| gap.kind)), [Some(Kind::Event)]);

    let error = Script::play(vec![(PODS, failure)], &[])?.client.read(None).unwrap_err();
    assert!(error.to_string().contains("etcd is down"), "{error}");
    Ok(())
}

#[test]
fn requests_say_who_asks_but_carry_no_secret_in_the_clear() -> Result<()> {
    let flags = "--token=secret --as=ann --as-group=ops --as-uid=7 --as-user-extra=scope=a=b";
    let script = Script::play(Vec::new(), &Vec::from_iter(flags.split(' ')))?;
    script.client.read(None)?;
    for header in [
        "user-agent: kubectl-voltopo/",
        "impersonate-user: ann",
        "impersonate-group: ops",
        "impersonate-uid: 7",
        "impersonate-extra-scope: a=b",
    ] {
        assert_eq!(script.count(header), Kind::ALL.len() + 2, "{header}");
    }
    assert_eq!(script.count("secret"), 0);
    Ok(())
}
