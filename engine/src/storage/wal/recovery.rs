//! Finds the commits in a log file. It only reads.

use super::format::{FRAME_HEADER_SIZE, LOG_HEADER_SIZE, LogHeader};
use super::{FrameIndex, LogEnd};
use crate::Result;
use crate::io::File;
use crate::storage::page::{BATCH_BYTES, PageNumber};

/// The longest prefix of a log that is intact and ends with a commit.
#[derive(Default)]
pub(crate) struct RecoveredLog {
    pub(crate) end: LogEnd,
    /// Those of the frames that were read, which are the last ones.
    pub(crate) pages: Vec<PageNumber>,
}

pub(crate) fn recover(file: &dyn File) -> Result<RecoveredLog> {
    recover_from(file, None, u32::MAX)
}

/// Reads no frame past the `limit`th, and none that is `known` if the log is still the same.
pub(crate) fn recover_from(
    file: &dyn File,
    known: Option<LogEnd>,
    limit: u32,
) -> Result<RecoveredLog> {
    let mut bytes = [0; LOG_HEADER_SIZE];
    file.read_at(&mut bytes, 0)?;
    let Some((header, checksum)) = LogHeader::parse(&bytes)? else {
        return Ok(RecoveredLog::default());
    };
    let known = known.filter(|end| end.header == header && (1..=limit).contains(&end.frame_count));
    let start = known.unwrap_or(LogEnd { header, checksum, ..LogEnd::default() });
    let (mut log, mut read) = (RecoveredLog { end: start, pages: Vec::new() }, start);
    let frame_size = FRAME_HEADER_SIZE + header.page_size;
    let unread = file.length()?.saturating_sub(start.length());
    let wanted = (unread.min(BATCH_BYTES as u64) as usize / frame_size + 1) as u32;
    let mut batch = vec![0; wanted.min(limit - start.frame_count) as usize * frame_size];
    'log: while read.frame_count < limit {
        let offset = FrameIndex(read.frame_count).offset(header.page_size);
        let filled = file.read_at(&mut batch, offset)?;
        let frames = batch[..filled].chunks_exact(frame_size);
        for frame in frames.take((limit - read.frame_count) as usize) {
            let Some(frame) = header.parse_frame(frame, &mut read.checksum) else { break 'log };
            log.pages.push(frame.number);
            read.frame_count += 1;
            if let Some(page_count) = frame.page_count {
                log.end = LogEnd { page_count, ..read };
            }
        }
        if filled < batch.len() {
            break;
        }
    }
    log.pages.truncate((log.end.frame_count - start.frame_count) as usize);
    Ok(log)
}
