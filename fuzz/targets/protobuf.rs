//! A list from an API server: the first byte chooses the kind, and the rest is one item.
#![no_main]

use prost::encoding::bytes::encode;
use voltopo::objects::Kind;
use voltopo_input::api::protobuf;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((first, item)) = bytes.split_first() else { return };
    let kind = Kind::ALL[usize::from(*first) % Kind::ALL.len()];
    let (mut list, mut body) = (Vec::new(), b"k8s\0".to_vec());
    encode(2, &item.to_vec(), &mut list);
    encode(2, &list, &mut body);
    for page in [&body, item].into_iter().flat_map(|body| protobuf::page(kind, body)) {
        page.items.iter().flatten().for_each(voltopo_fuzz::assert_survives);
    }
});
