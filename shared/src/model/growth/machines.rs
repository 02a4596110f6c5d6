//! What the name of an AWS instance type, such as `r6i.large`, says of the machine.

/// The labels that follow from the name, each without its provider's domain.
pub fn labels(machine: &str) -> Option<[(&'static str, &str); 3]> {
    let (family, size) = machine.split_once('.')?;
    let category = category(family)?;
    Some([("/instance-family", family), ("/instance-category", category), ("/instance-size", size)])
}

/// Whether a type, a family or a category is one with GPUs.
pub fn has_gpus(name: &str) -> bool {
    matches!(category(name).unwrap_or(name), "g" | "gr" | "p")
}

fn category(family: &str) -> Option<&str> {
    family.split_once(|c: char| c.is_ascii_digit()).map(|(letters, _)| letters)
}
