//! The node agent's objects, and putting them into a cluster or taking them out.

mod fleet;
mod installation;
pub mod manifests;

pub use self::fleet::Fleet;
pub use self::installation::Installation;
