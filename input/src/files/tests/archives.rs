//! Folders and archives: every packing gives the same cluster, and one bad member spoils only itself.

use std::io::Cursor;

use zip::write::{SimpleFileOptions, ZipWriter};

use super::*;

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn every_packing_gives_the_same_cluster() {
    let (items, long) = (items(), format!("{}/nodes.json", "deep/".repeat(40)));
    let (node, rest) = (items[0].to_string(), gzip(json!(items[1..]).to_string()));
    let files: &[(&str, &[u8])] = &[
        (&long, node.as_bytes()),
        ("./dump/rest.json.gz", &rest),
        ("dump/db-0/current.log", b"{ not read"),
        ("__MACOSX/dump/._rest.json", b"\0\x05\x16\x07"),
    ];
    for packed in [tar(files), gzip(tar(files)), zip(files)] {
        assert_eq!(cluster(&packed), cluster(LIST));
        let folder = folder(&[("named-anyhow", &packed)]);
        assert_eq!(read(&[folder.path().join("named-anyhow")], NOW).unwrap(), cluster(LIST));
    }
}

#[test]
fn links_are_not_followed() {
    let outside = folder(&[("node.json", br#"{"kind": "Node", "metadata": {"name": "outside"}}"#)]);
    let target = outside.path().join("node.json");

    let mut tar = tar::Builder::new(Vec::new());
    for kind in [tar::EntryType::Symlink, tar::EntryType::Link] {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(0);
        tar.append_link(&mut header, "link.json", &target).unwrap();
    }
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.add_symlink("link.json", target.display(), SimpleFileOptions::default()).unwrap();
    for packed in [tar.into_inner().unwrap(), zip.finish().unwrap().into_inner()] {
        assert!(refusal(packed).starts_with("file: holds no .yaml"));
    }
}

#[test]
fn an_archive_that_is_cut_anywhere_is_refused() {
    let files: &[(&str, &[u8])] = &[("a.yaml", LIST.as_bytes()), ("b.log", &[b'x'; 700])];
    for (packed, spare) in [(tar(files), 512), (gzip(tar(files)), 0), (zip(files), 0)] {
        for end in (512..packed.len() - spare).step_by(128).chain([packed.len() - spare - 1]) {
            let message = refusal(&packed[..end]);
            assert!(message.contains("damaged or cut short"), "{end}: {message}");
        }
    }
}

#[test]
fn a_member_with_a_wrong_checksum_is_not_checked() {
    let mut packed = zip(&[("a.yaml", b"kind: Secret"), ("b.yaml", LIST.as_bytes())]);
    let index = memchr::memmem::find(&packed, b"PK\x01\x02").unwrap();
    packed[index + 16] ^= 1;
    let gaps = gaps(&cluster(packed));
    assert!(
        matches!(&*gaps, [only] if only.starts_with("file/a.yaml: cannot be read")),
        "{gaps:?}"
    );
}

#[test]
fn archives_keep_to_the_limits() {
    // A zip archive is judged by the sizes in its index.
    let mut packed = zip(&[("a.yaml", b"")]);
    let index = memchr::memmem::find(&packed, b"PK\x01\x02").unwrap();
    packed[index + 27] = 0x7f;
    assert!(refusal(packed).starts_with("file: unpacks to over 500 times its size"));

    let endless_name = tar(&[(&"a".repeat(2 * limits::MIB), b"")]);
    assert!(refusal(endless_name).contains("a header has no end"));
}

#[test]
fn what_holds_no_objects_is_one_line_and_no_gap() {
    let folder = folder(&[
        ("a-probe.json", br#"{"metadata": {"name": "probe"}, "spec": {}}"#),
        ("cluster.yaml", LIST.as_bytes()),
        ("empty.yaml", b""),
        ("errors.json", br#"["no releases were found"]"#),
        ("motd.yaml", b"Good morning"),
        ("service.yaml", b"{apiVersion: v1, kind: Service}"),
        ("values.yaml", b"error: true\nkind: node\n"),
    ]);
    let (found, trace) = super::super::read(&[folder.path().into()], NOW, false).unwrap();
    assert_eq!(found, cluster(LIST));
    let first = folder.path().join("a-probe.json");
    let line = format!("Passed over 5 files without objects, such as {}", first.display());
    assert_eq!(trace.noise, Some(line));
}

#[test]
fn a_broken_member_is_named_and_a_named_file_still_fails() {
    let redacted = b"- kind: Engine\n  address: ***HIDDEN***:9500\n";
    let found = cluster(tar(&[
        ("cluster.yaml", LIST.as_bytes()),
        ("engines.yaml", redacted),
        ("probe.json", b"{\"a\": 1,\n\"b\": [tru]}"),
        ("chart/a.yaml", b"{{- if .Values.a }}"),
        ("chart/b.yaml", b"a: {{ .Values.b }}"),
    ]));
    assert_eq!(found.objects, cluster(LIST).objects);
    let starts = [
        "file/chart/a.yaml:1: this is a template; render it first, a chart with `helm template` (and 1 more template)",
        "file/engines.yaml:2: redaction left an unquoted ***HIDDEN*** here",
        "file/probe.json:2: invalid JSON",
    ];
    for (gap, start) in gaps(&found).iter().zip_eq(starts) {
        assert!(gap.starts_with(start), "{gap}");
    }
    assert!(refusal(redacted).starts_with("file:2: redaction left"));
}

#[test]
fn what_a_member_held_before_it_broke_off_is_not_taken_for_all() {
    let cut = br#"{"items": [{"kind": "Pod", "metadata": {"name": "a"}}, {"kind": "Po"#;
    let found = cluster(tar(&[("cluster.yaml", LIST.as_bytes()), ("more.json", cut)]));
    assert_eq!(subjects(&found.gaps), ["", "pods"]);
    assert_eq!(found.objects.pods.len(), 2);
}
