use super::*;

#[test]
fn yaml_and_json_give_the_same_objects() {
    let read = |text: &str| parse("file", text.as_bytes(), Timestamp::UNIX_EPOCH).unwrap();
    let yaml = read("apiVersion: v1\nitems:\n- metadata: {name: a}\nkind: NodeList\n");
    assert_eq!(yaml, read(r#"{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}"#));
    assert_eq!(yaml.objects.nodes.len(), 1);
}
