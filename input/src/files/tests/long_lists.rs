//! Lists that are long enough to be parsed on several threads.

use super::*;

const PODS: usize = 400;

/// A List in which one pod has these lines after its name.
fn list(odd_one: usize, lines: &str) -> String {
    let item = |index| {
        let lines = if index == odd_one { lines } else { "" };
        let note = "x".repeat(700);
        format!(
            "- apiVersion: v1\n  kind: Pod\n  note: |\n    - {note}\n\n  metadata:\n    name: p{index}\n{lines}"
        )
    };
    format!("apiVersion: v1\nitems:\n{}kind: List\n", (0..PODS).map(item).join(""))
}

/// No dash of an indented list is in the first column, so one parser reads it all.
fn indented(list: &str) -> String {
    let indent = |line: &str| if line.starts_with(['-', ' ']) { " " } else { "" };
    list.split_inclusive('\n').map(|line| format!("{}{line}", indent(line))).join("")
}

#[test]
fn objects_faults_and_lines_are_those_of_one_parser() {
    let read = |text: &str| parse("file", text.as_bytes(), NOW).map_err(|it| it.to_string());
    for (odd_one, lines) in [
        (0, ""),
        (150, "    labels: [wrong type]\n"),
        (250, "    labels: {unclosed\n"),
        (PODS - 1, "    labels: {a: yes, b: 'c'}\n"),
        (200, "Warning: this broke in from standard error\n# a comment\n"),
        (
            100,
            "    labels: &all {a: b}\n- {apiVersion: v1, kind: Pod, metadata: {name: q, labels: *all}}\n",
        ),
        (300, "    labels: *unknown\n"),
        (120, "    uid: \0\n"),
    ] {
        let text = list(odd_one, lines);
        assert_eq!(read(&text), read(&indented(&text)), "{lines}");
    }
    let windows = cluster(list(0, "").replace('\n', "\r\n"));
    assert_eq!(windows.objects.pods.len(), PODS);
}

#[test]
fn an_anchor_reaches_the_end_of_the_list() {
    let last = "- {apiVersion: v1, kind: Pod, metadata: {name: q, labels: *all}}\nkind: List";
    let snapshot = cluster(list(3, "    labels: &all {a: b}\n").replace("kind: List", last));
    let pod = snapshot.objects.pods.iter().find(|pod| pod.metadata.name == "q").unwrap();
    assert_eq!(pod.metadata.labels.get("a").unwrap(), "b");
}

#[test]
fn an_open_quote_loses_no_item_in_silence() {
    assert!(
        refusal(list(0, "    uid: \"open\n").replace("kind: List", "  \"\nkind: List"))
            .contains("file:")
    );
}
