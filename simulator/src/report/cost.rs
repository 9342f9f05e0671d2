//! What a migration asks of its machine, and of the database's other users.

use indicatif::DecimalBytes;

use crate::migrator::Cost;

/// Lines under labels.
pub(super) fn groups(cost: &Cost) -> [(&'static str, Vec<String>); 3] {
    let size = |bytes| DecimalBytes(bytes).to_string();
    let part = |bytes, place| (bytes > 0).then(|| format!(", {} of it {place}", size(bytes)));
    let parts = [
        part(cost.logged_bytes, "to the journal or WAL"),
        part(cost.temporary_bytes, "to temporary files"),
    ];
    let writes = size(cost.written_bytes) + &String::from_iter(parts.into_iter().flatten());
    let temporary = (cost.peak_temporary_bytes > 0)
        .then(|| format!(", with up to {} for temporary files", size(cost.peak_temporary_bytes)));
    let [before, after] = cost.size_bytes.map(size);
    let space = vec![
        format!(
            "needs {} of free space at its peak{}",
            size(cost.peak_extra_bytes),
            temporary.unwrap_or_default()
        ),
        format!("the files go from {before} to {after}"),
    ];
    let work = cost.read_bytes + cost.written_bytes;
    let locked_out = |who, bytes: u64| match bytes {
        0 => format!("{who} are never locked out"),
        _ => format!(
            "{who} are locked out for {}% of its work: {} of the {} that it reads and writes",
            (bytes * 100).div_ceil(work.max(1)),
            size(bytes),
            size(work)
        ),
    };
    let locks = vec![
        locked_out("other writers", cost.writers_out_bytes),
        locked_out("readers", cost.readers_out_bytes),
    ];
    [("writes", vec![writes]), ("space", space), ("locks", locks)]
}
