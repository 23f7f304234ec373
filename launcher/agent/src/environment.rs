//! Which variables travel with a run, and which stay with their host.

use std::ffi::{OsStr, OsString};

/// A `*` at the end stands for any rest.
const OF_A_HOST: &str = "HOME USER LOGNAME SHELL MAIL HOST HOSTNAME HOSTTYPE MACHTYPE OSTYPE \
    TMPDIR TMP TEMP DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS KRB5CCNAME \
    CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL SSH_* XDG_* SLURM_* SLURMD_*";

/// Whether a variable describes a host or a login, and so is not passed to another host.
pub fn describes_host(name: &OsStr) -> bool {
    OF_A_HOST.split_whitespace().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.as_encoded_bytes().starts_with(prefix.as_bytes()),
        None => name == pattern,
    })
}

/// This process's variables that hold on any host.
pub fn portable() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| !describes_host(name))
}

/// The rest of them.
pub(crate) fn local() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| describes_host(name))
}
