//! Has the kernel keep a worker from real files, whatever its target is made to do.

use std::io;

use crate::campaign::TargetSpec;

/// From now on this thread opens no file to write, and reads only the user's large databases and
/// what running code needs: its own program and libraries, and what the C library asks of the system.
///
/// It takes Landlock, which came with Linux 5.13. Without it, each target's own guards remain.
#[cfg(target_os = "linux")]
pub(super) fn confine(target: &TargetSpec) -> io::Result<()> {
    use std::path::Path;

    use landlock::{
        ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules,
    };

    use crate::campaign::TargetKind;

    const READABLE: [&str; 11] = [
        "/dev/urandom",
        "/lib",
        "/lib64",
        "/proc/self",
        "/proc/self/exe",
        "/proc/sys/vm",
        "/sys/devices/system/cpu",
        "/usr/lib",
        "/usr/lib64",
        "/usr/local/lib",
        "/usr/share",
    ];
    let readable = READABLE.iter().map(Path::new).chain(target.library.as_deref());
    let readable = readable.chain(target.readable.iter().map(|it| it.as_path()));
    // Turso makes an empty folder to name each temporary file after. The file itself is simulated.
    let scratch = (target.kind == TargetKind::Turso).then(std::env::temp_dir);
    let folders = AccessFs::MakeDir | AccessFs::ReadDir | AccessFs::RemoveDir;
    let restrict = || {
        Ruleset::default()
            .handle_access(AccessFs::from_all(ABI::V3))?
            .create()?
            .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?
            .add_rules(path_beneath_rules(scratch, folders))?
            .restrict_self()
    };
    restrict().map(drop).map_err(io::Error::other)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn confine(_: &TargetSpec) -> io::Result<()> {
    Ok(())
}
