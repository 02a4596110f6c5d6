//! Output that was copied along with what stood around it.

use super::*;

#[test]
fn prompts_fences_and_warnings_change_nothing() {
    let asides = [
        "$ kubectl get pods -A -o yaml",
        "ops@bastion:~$ k get pods -o yaml",
        "[root@bastion ~]# oc get pods -o yaml",
        "(venv) ops@laptop infra % cat dump.yaml",
        "➜  infra git:(main) kgp -o yaml",
        "❯ kubectl get pods \\\n  -o yaml",
        r"PS C:\Users\ops> kubectl get pods -o yaml",
        "kubectl get pods -o yaml",
        "bash-5.1$ ",
        "ops@desk MINGW64 ~/infra (main)\n$ kubectl get pods -o yaml",
        "┌──(ops㉿desk)-[~]\n└─$ kubectl get pods -o yaml",
        "[sudo] password for ops: ",
        "```yaml",
        "{code:yaml}",
        "WARNING: the gcp auth plugin is deprecated in v1.22+\nTo learn more, consult the guide",
        "Warning: v1 ComponentStatus is deprecated in v1.19+",
        "I0302 12:00:05.123456   4711 request.go:697] Waited for 1.1s due to client-side throttling",
        "No resources found in app namespace.",
        "error: the server doesn't have a resource type \"nodepools\"",
        "Error from server (NotFound): pods \"db-9\" not found",
    ];
    for (aside, text) in asides.into_iter().cartesian_product([LIST, &json_list()]) {
        let pasted = format!("{aside}\n{text}{aside}\n{}{aside}\n{text}{aside}", json_list());
        let indented = pasted.lines().map(|line| format!("    {line}\r\n")).join("");
        for pasted in [pasted, indented] {
            let found = parse("file", pasted.as_bytes(), NOW).map_err(|error| error.to_string());
            assert_eq!(found, Ok(cluster(LIST)), "{aside}");
        }
    }
}

#[test]
fn the_words_around_blocks_of_markdown_are_stepped_over() {
    let (node, rest) = (&items()[0], serde_saphyr::to_string(&items()[1..].to_vec()).unwrap());
    let ticket = format!(
        "Hello, the database is down: see below.\n\n- first: the node\n\n```json\n{node:#}\n```\n\
        And the rest: all of it: here\n~~~\n{rest}~~~\n\nThanks!\n"
    );
    assert_eq!(cluster(ticket), cluster(LIST));
}

#[test]
fn what_only_looks_pasted_is_kept() {
    let text = "kind: Node\nerror: none\nnote: run kubectl get $\nscript: |\n  $ kubectl get pods\n  ```\nmetadata: {name: a}\n";
    assert_eq!(cluster(text).objects.nodes.len(), 1);
}

#[test]
fn an_error_of_kubectls_is_a_gap() {
    let forbidden = |resource: &str, group: &str, place: &str| {
        format!(
            "Error from server (Forbidden): {resource} is forbidden: User \"ci\" cannot list \
            resource \"{resource}\" in API group \"{group}\" {place}"
        )
    };
    let everywhere = "at the cluster scope";
    for (line, subject) in [
        (forbidden("volumeattachments", "storage.k8s.io", everywhere), Some("volumeattachments")),
        (forbidden("pods", "", "in the namespace \"app\""), Some("pods in namespace app")),
        (forbidden("nodes", "longhorn.io", everywhere), None),
        ("Unable to connect to the server: i/o timeout".to_owned(), Some("")),
    ] {
        let found = cluster(format!("{LIST}{line}\n"));
        assert_eq!(subjects(&found.gaps), Vec::from_iter(subject));
        let reason = format!(
            "file:{}: this line is an error from kubectl: {line}",
            LIST.lines().count() + 1
        );
        assert!(found.gaps.iter().all(|gap| gap.reason == *reason), "{:?}", found.gaps);
    }
    assert!(refusal("error: You must be logged in\n").contains("file:1: this line is an error"));
}

#[test]
fn what_cannot_be_read_is_named_at_its_own_line() {
    let after = LIST.lines().count() + 2;
    let table = refusal(format!("{LIST}$ kubectl get pods\nNAME   READY\ndb-0   0/1\n"));
    assert!(table.starts_with(&format!("file:{after}: this is a table")), "{table}");
    for (template, line) in [
        ("{{- if .Values.rbac }}\nkind: Role\n{{- end }}\n", 1),
        ("{{/* A note. */}}\n", 1),
        ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", 3),
        ("kind: Pod\nmetadata:\n  labels:\n    {{- include \"labels\" . | nindent 4 }}\n", 4),
        ("kind: Pod\n{{- if .Values.a }}\nspec: {}\n{{- end }}\n", 2),
    ] {
        let message = refusal(template);
        assert!(message.starts_with(&format!("file:{line}: this is a template")), "{message}");
    }
}
