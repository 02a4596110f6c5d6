//! What a pod template runs, which is not kept, as a number that changes with it.

use std::hash::Hasher;

use fnv::FnvHasher;

use super::Pod;

/// The start of the annotations by which charts restart pods when their configuration changes.
pub(super) const CHECKSUM: &str = "checksum/";

/// Snapshots keep the result, so it is the same in every release and on every machine.
#[derive(Default)]
pub(super) struct Digest(FnvHasher);

impl Digest {
    pub fn add(&mut self, word: &str) {
        self.0.write(word.as_bytes());
        self.0.write_u8(0);
    }

    /// Too few bits to confirm a guess at a password that went in.
    pub fn finish(&self) -> u16 {
        let all = self.0.finish();
        (all ^ all >> 16 ^ all >> 32 ^ all >> 48) as u16
    }
}

/// None for a template that names no image, as one that has been pruned.
pub(super) fn of(template: &Pod) -> Option<u16> {
    let mut digest = Digest::default();
    let containers = || template.spec.init_containers.iter().chain(template.spec.containers.iter());
    for container in containers() {
        digest.add(&container.image);
        container.command.iter().chain(&container.args).for_each(|word| digest.add(word));
        digest.add(&container.env.digest().to_string());
    }
    let annotations = template.metadata.annotations.iter();
    annotations.filter(|(key, _)| key.starts_with(CHECKSUM)).for_each(|(_, sum)| digest.add(sum));
    containers().any(|it| !it.image.is_empty()).then(|| digest.finish())
}
