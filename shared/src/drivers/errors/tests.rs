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
fn no_phrase_of_a_kind_is_hidden_whatever_the_driver() {
    for entry in kinds::BY_WORDS {
        for phrase in entry.phrases {
            let says =
                |it| interpret(it, Some("other.example.com"), &phrase.replace('*', "x")).says;
            assert!(entry.during.iter().any(|it| says(*it) == entry.says), "{phrase:?}");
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

#[test]
fn an_error_in_unknown_words_is_read_by_its_kind() {
    for (operation, error, says) in [
        (Provision, "googleapi: Error 403: nope", "lacks a permission"),
        (Attach, "POST https://api/v1: StatusCode=403 nope", "lacks a permission"),
        (Attach, "nope (403 Forbidden): context deadline exceeded", "lacks a permission"),
        (Provision, "Error 403: Quota 'SSD' exceeded", "quota"),
        (Provision, "HTTP 401", "credentials"),
        (Provision, "disk-403 of 500 GB is odd", "does not know"),
        (Attach, "dial tcp 192.0.2.1:443: connect: connection refused", "cannot be reached"),
        (Mount, "dial unix /csi.sock: connect: connection refused", "does not listen"),
        (Mount, "exec: \"zfs\": executable file not found in $PATH", "program"),
        (Provision, "code = DeadlineExceeded desc = current state: CREATING", "still at work"),
        (Provision, "rpc error: code = Internal desc = status code 503", "of its own"),
    ] {
        let found = interpret(operation, Some("other.example.com"), error).says;
        assert!(found.contains(says), "{error}: {found}");
    }
}

#[test]
fn a_missing_program_and_a_bound_are_named() {
    for error in [
        "env: can't execute 'nvme': No such file or directory",
        "exec: \"nvme\": executable file not found in $PATH",
        "fork/exec /usr/sbin/nvme: no such file or directory",
        "exit status 127: /bin/sh: 1: nvme: not found",
    ] {
        assert_eq!(missing_program(error), Some("nvme"), "{error}");
    }
    assert_eq!(missing_program("volume data: not found"), None);
    assert_eq!(bound("size 1GB cannot be smaller than 4 GB.").as_deref(), Some("4 GB"));
    assert_eq!(bound("below the minimum size: 10Gi").as_deref(), Some("10 Gi"));
}
