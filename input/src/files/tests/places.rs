//! Where objects and faults are written.

use voltopo::objects::Kind;

use super::*;

#[test]
fn an_object_is_placed_at_its_newest_copy() {
    let copy = |version| {
        format!("{{kind: Node, metadata: {{name: a, resourceVersion: '{version}'}}}}\n---\n")
    };
    let folder = folder(&[("dump.yaml", [9, 10, 10, 8].map(copy).concat().as_bytes())]);
    let (_, trace) = super::super::read(&[folder.path().into()], NOW, true).unwrap();
    assert_eq!(trace.places.get(&Ref::cluster_scoped(Kind::Node, &"a".into())).unwrap().line, 3);
}

#[test]
fn what_could_not_be_read_is_placed_at_its_fault() {
    let pasted = b"kind: Node\nmetadata: {name: a}\nUnable to connect to the server: EOF\n";
    let folder = folder(&[("a.yaml", pasted), ("b.yaml", b"a: 1\nb: c: d\n")]);
    let (snapshot, trace) = super::super::read(&[folder.path().into()], NOW, true).unwrap();
    let places = snapshot.gaps.iter().filter_map(|gap| trace.places.of_fault(gap));
    let places = places.map(|it| (it.path.to_path_buf(), it.line)).collect_vec();
    assert_eq!(places, [(folder.path().join("a.yaml"), 3), (folder.path().join("b.yaml"), 2)]);
}
