//! A part of a file, mapped into memory.

use std::fs::File;
use std::io::Result;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU32;

use memmap2::{MmapOptions, MmapRaw};

use crate::io::{REGION_BYTES, Region};

struct Mapping(MmapRaw);

impl Region for Mapping {
    fn words(&self) -> &[AtomicU32] {
        // SAFETY: the mapping is that long, starts at a multiple of its length, and lives as long
        // as `self`. Atomics may be changed by others at any time.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), REGION_BYTES / 4) }
    }
}

pub(super) fn map(file: &File, index: usize, grow: bool) -> Result<Option<Box<dyn Region>>> {
    let start = index as u64 * REGION_BYTES as u64;
    let (end, mut length) = (start + REGION_BYTES as u64, file.metadata()?.len());
    if length < end && !grow {
        return Ok(None);
    }
    // On a full disk, a write fails with an error, and a store into a hole with a signal.
    while length < end {
        let zeros = vec![0; (end - length).min(REGION_BYTES as u64) as usize];
        file.write_all_at(&zeros, length)?;
        length += zeros.len() as u64;
    }
    let mapping = MmapOptions::new().offset(start).len(REGION_BYTES).map_raw(file)?;
    Ok(Some(Box::new(Mapping(mapping))))
}
