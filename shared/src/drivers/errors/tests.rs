use super::Operation::{Attach, Mount, Provision};
use super::*;

#[test]
fn no_phrase_is_hidden_by_an_earlier_entry() {
    for driver in known::ALL.iter().map(|it| Some(it.name)).chain([Some("other.example.com")]) {
        for entry in wordings(driver) {
            for (operation, phrase) in itertools::iproduct!(entry.during, entry.phrases) {
                let found = interpret(*operation, driver, &phrase.replace('*', "x"));
                assert_eq!(found.says, entry.says, "{phrase:?} of {driver:?}");
            }
        }
    }
}

#[test]
fn the_code_decides_where_the_wording_is_unknown() {
    let read = |operation, code: &str| {
        let error =
            format!("rpc error: code = {code} desc = no: rpc error: code = NotFound desc = x");
        interpret(operation, Some("other.example.com"), &error)
    };
    assert_eq!(read(Attach, "ResourceExhausted").cause, Cause::AttachLimit);
    assert!(read(Provision, "ResourceExhausted").says.contains("limit"));
    assert!(read(Mount, "PermissionDenied").says.contains("credentials"));
    assert!(std::ptr::eq(read(Attach, "Internal"), &UNKNOWN));
}

#[test]
fn wording_depends_on_the_driver_and_the_operation() {
    let error = "rpc error: code = Aborted desc = api error InvalidVolume.NotFound";
    assert!(interpret(Provision, Some("ebs.csi.aws.com"), error).says.contains("KMS"));
    assert_eq!(interpret(Attach, Some("ebs.csi.aws.com"), error).cause, Cause::Gone);

    let error = "rpc error: code = Internal desc = rbd image pool/a is still being used";
    let says = |driver| interpret(Mount, driver, error).says;
    assert!(says(Some("rook-ceph.rbd.csi.ceph.com")).contains("mapped"));
    assert!(says(None).contains("mapped"));
    assert_eq!(says(Some("ebs.csi.aws.com")), UNKNOWN.says);
}
