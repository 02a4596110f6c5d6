//! Bad input names its place and cause, and never passes for a cluster.

use super::*;

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, start: &str) {
    let message = refusal(bytes);
    assert!(message.starts_with(start), "{message}");
}

fn line_of(text: &str, needle: &str) -> usize {
    1 + text.lines().position(|line| line.contains(needle)).unwrap()
}

#[test]
fn a_wrong_type_names_line_and_field_and_spoils_only_its_object() {
    let yaml = LIST.replace("claimName: data", "claimName: 12345");
    let json = json_list().replace(r#""claimName": "data""#, r#""claimName": 12345"#);
    let after_json = format!("{}\n\n# Now YAML.\n{yaml}", items()[0]);
    let after_log = [include_str!("samples/dump.yaml"), "---\n", &yaml].concat();
    for text in [yaml, json, after_json, after_log] {
        let found = cluster(&text);
        let expected = format!(
            "pod/db-0 -n default: file:{}: spec.volumes[0].persistentVolumeClaim.claimName: \
             expected a string, found a number; put it in quotes",
            line_of(&text, "12345")
        );
        assert_eq!(bad_objects(&found), [expected]);
        assert_eq!(found.objects.claims, cluster(LIST).objects.claims);
    }
}

#[test]
fn objects_that_cannot_be_used_are_listed() {
    let text = r#"
- {kind: Node, metadata: {name: good}}
- {kind: CSIDriver, metadata: {name: a}, spec: {attachRequired: "yes"}}
- kind: Node
  metadata: {<<: {name: b,
    uid: c}}
  status: {allocatable: {memory: 10GB}}
- {kind: Pod, metadata: {generateName: c-}}
- {metadata: {name: d}}
- text
- {kind: Pod, metadata: {name: e}, spec: {priority: [1]}}
- {kind: Pod, metadata: {name: f}, spec: [node-a]}
- {kind: StorageClass, metadata: {name: g}, volumeBindingMode: 5}
- {kind: pod, apiVersion: v1, metadata: {name: h}}
- {kind: StorageClass, apiVersion: v1, metadata: {name: i}}
"#;
    let expected = [
        "file:10: this item is not an object",
        "file:14: a Pod needs `apiVersion: v1` and `kind: Pod`",
        "file:15: a StorageClass needs `apiVersion: storage.k8s.io/v1` and `kind: StorageClass`",
        "file:8: metadata.name is missing (in a Pod)",
        "file:9: this object does not state its `kind`",
        "node/b: file:7: status.allocatable.memory: \"10GB\" is not a quantity such as 500m, 2 or 10Gi",
        "csidriver/a: file:3: spec.attachRequired: expected a boolean, found a string",
        "storageclass/g: file:13: volumeBindingMode: expected a string",
        "pod/e -n default: file:11: spec.priority: expected a whole number, found a sequence",
        "pod/f -n default: file:12: spec: expected an object, found a sequence",
    ];
    assert_eq!(bad_objects(&cluster(text)), expected);
}

#[test]
fn a_list_that_is_cut_anywhere_is_refused() {
    let json = json!({"apiVersion": "v1", "items": items()[..2], "kind": "List"}).to_string();
    for end in 1..json.len() {
        assert!(refusal(&json[..end]).contains("cut short"), "{}", &json[..end]);
    }
    for end in (0..LIST.find("kind: List").unwrap()).step_by(7) {
        assert!(parse("file", &LIST.as_bytes()[..end], NOW).is_err(), "{}", &LIST[..end]);
    }
    let packed = gzip(LIST);
    for end in [10, packed.len() / 2, packed.len() - 1] {
        assert_refused(&packed[..end], "file: is a gzip file that is damaged or cut short");
    }
    let dump = include_str!("samples/dump.json");
    assert!(refusal(&dump[..dump.find("==== END").unwrap()]).contains("middle of a log"));
}

#[test]
fn broken_syntax_names_its_own_line() {
    let json = json_list();
    let right = r#""dnsPolicy": "ClusterFirst","#;
    let line = line_of(&json, right);
    for wrong in [r#""dnsPolicy": "ClusterFirst,"#, r#""dnsPolicy" 1,"#, r#""a": ],"#, "a: 1,"] {
        assert_refused(json.replace(right, wrong), &format!("file:{line}: invalid JSON: "));
    }
    assert_refused("{\"kind\": \"Secret\",\n\"a\": [tru]}", "file:2: invalid JSON: ");
    assert_refused("{\"items\": [{}\n{}]}", "file:2: invalid JSON: expected `,` or `]`");
    assert_refused("{\"items\": [{},\n]}", "file:2: invalid JSON: expected a value");

    let line = line_of(LIST, "dnsPolicy");
    for wrong in ["a: b: c", "a: *unknown", "a: &b [*b]", "<<: 1", "\0"] {
        let text = LIST.replace("dnsPolicy: ClusterFirst", wrong);
        assert_refused(text, &format!("file:{line}: invalid YAML: "));
    }
}

#[test]
fn what_an_editor_hides_or_allows_is_named() {
    assert!(refusal("apiVersion:\u{a0}v1\nkind: Pod\n").ends_with("no-break space on line 1"));
    assert_refused("spec:\n\u{a0} a: b\n", "file:2: invalid YAML: indented with no-break spaces");
    assert_refused("// Saved.\n{}", "file:1: invalid JSON: comments are not allowed");
    assert_refused("{\n// Saved.\n}", "file:2: invalid JSON: expected a key");
}

#[test]
fn the_first_of_many_faults_is_reported() {
    let text = format!("{{\"a\": [nul], \"b\": \"{}\"}}\n", "x".repeat(100_000)).repeat(30) + "{";
    assert_refused(text, "file:1: invalid JSON");
}

#[test]
fn what_holds_no_objects_is_refused() {
    let cases = [
        ("", "file: is empty"),
        (" \n\n", "file: is empty"),
        (
            "Name:         db-0\nNamespace:    app\n",
            "file:1: this is the output of `kubectl describe`",
        ),
        ("\nNAME   READY   STATUS\ndb-0   0/2     Pending\n", "file:2: this is a table"),
        ("No resources found\n", "file: no object of a kind that voltopo reads"),
        ("nothing\n", "file:1: expected a Kubernetes object, found plain text"),
        ("BZh91AY\0", "file: is not text, gzip, tar or zip"),
        ("---\n---\n", "file: no object of a kind that voltopo reads"),
        ("apiVersion: v1\nitems: []\nkind: List\n", "file: no object of a kind"),
        ("kind: Secret\n", "file: no object of a kind"),
        ("kind: List\nitems: {a: b}\n", "file:1: the `items` of a list must be a sequence"),
        ("kind: Pod\nmetadata: []\nspec: 1", "file: no usable object: file:"),
    ];
    for (text, start) in cases {
        assert_refused(text, start);
    }
}

#[test]
fn missing_files_and_empty_folders_are_named() {
    let folder = folder(&[("notes.txt", b"")]);
    let message = |path: PathBuf| read(&[path], NOW).unwrap_err().to_string();
    assert!(message(folder.path().into()).contains("holds no .yaml"));
    assert!(message(folder.path().join("\x1b.yaml")).contains("\u{fffd}.yaml: cannot be read: "));
}

#[test]
fn deep_nesting_is_refused() {
    let nested = |open: &str, levels| format!("{}1{}", open.repeat(levels), "]".repeat(levels));
    let node = |levels| {
        format!(r#"{{"kind": "Node", "metadata": {{"name": "a"}}, "x": {}}}"#, nested("[", levels))
    };
    for start in ["", "---\n"] {
        assert_eq!(cluster(format!("{start}{}", node(limits::DEPTH - 1))).objects.nodes.len(), 1);
        assert!(refusal(format!("{start}{}", node(limits::DEPTH))).contains("nested deeper"));
    }
    for open in ["[", "- ", r#"{"items":["#, "{a: "] {
        assert_refused(open.repeat(100_000), "file:1: nested deeper than the limit of 200");
    }
}

#[test]
fn bombs_are_refused() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
    let laughs =
        format!("l0: &l0 {}\n{}", "ha".repeat(500), (1..12).map(level).collect::<String>());
    assert!(refusal(laughs).contains("aliases expand to over 100 times"));

    let packed = gzip(vec![b' '; limits::MIB]).repeat(10_000);
    assert_refused([gzip("["), packed].concat(), "file: unpacks to over 500 times its size");
}

#[test]
fn an_endless_value_is_refused() {
    for start in [r#"{"a": ""#, "a: "] {
        let endless = std::io::Read::chain(start.as_bytes(), std::io::repeat(b'x'));
        let text = window::Window::new(Box::new(endless), 1);
        let fault = reader::split_text(text, &mut <_>::default(), &mut |_| Ok(())).unwrap_err();
        assert!(matches!(fault.problem, Problem::ObjectTooLarge), "{fault}");
    }
}

#[test]
fn no_damage_causes_a_panic_and_json_is_refused_exactly_when_it_is_invalid() {
    let mut random = fastrand::Rng::with_seed(1);
    let json = json!(items()).to_string();
    for text in [&json, include_str!("samples/hand-written.yaml")].repeat(300) {
        let mut bytes = text.as_bytes().to_vec();
        let at = random.usize(4..bytes.len());
        bytes[at] = *random.choice(b"{}[]\"\\,:&*<- 0a").unwrap();
        let outcome = parse("file", &bytes, NOW);
        if text == json {
            let is_valid = serde_json::from_slice::<Value>(&bytes).is_ok();
            assert_eq!(outcome.is_ok(), is_valid, "{}", String::from_utf8_lossy(&bytes));
        }
    }
}
