//! The system's words for the errors of a mount that has stopped working.

pub const NOT_CONNECTED: &str = "transport endpoint is not connected";
pub const STALE: &str = "stale file handle";
/// As older C libraries have it.
pub const STALE_NFS: &str = "stale nfs file handle";
pub const HOST_DOWN: &str = "host is down";
pub const IO: &str = "input/output error";
