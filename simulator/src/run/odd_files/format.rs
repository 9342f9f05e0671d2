//! Makes a sound file in a variant of the format. Real SQLite fills it, with the run's own writes.

use crate::case::{Action, Step};
use crate::history::{BreakdownCause, FileFormat};
use crate::run::DATABASE_PATH;
use crate::run::isolated::{self, on_copy};
use crate::sql::{Kind, tokens};
use crate::target::drain;
use crate::world::{self, Dice, Files};

/// Without the run's rollbacks and deletes that failed, more could fill any disk.
const MOST_STATEMENTS: usize = 25;

pub(super) fn draw(dice: &mut Dice) -> FileFormat {
    match dice.below(4) {
        0 => FileFormat::Utf16 { is_big_endian: dice.below(2) == 1 },
        1 => FileFormat::AutoVacuum { is_incremental: dice.below(2) == 1 },
        2 => FileFormat::SchemaFormat(1 + dice.below(3) as u8),
        // The smallest page can spare 32.
        _ => FileFormat::ReservedBytes([1, 7, 8, 32][dice.below(4)]),
    }
}

/// None if SQLite can't open such a file.
pub(super) fn fill(
    format: FileFormat,
    page_size: u32,
    steps: &[Step],
) -> Result<Option<Files>, BreakdownCause> {
    let mut files = Files::default();
    files.entry(DATABASE_PATH.to_owned()).or_default().write(&empty_file(format, page_size), 0);
    let writes = steps.iter().filter_map(|step| match &step.action {
        Action::Sql { sql, params } if matches!(Kind::of(sql), Kind::Write | Kind::Define) => {
            Some((sql.clone(), params.clone()))
        }
        _ => None,
    });
    // A blob of odd length is no UTF-16. Joined to a text, it gives SQLite garbage, or what lies past its end.
    let is_utf16 = matches!(format, FileFormat::Utf16 { .. });
    let joins = |sql: &str| {
        tokens(sql).any(|it| {
            it.is("concat") || it.is("concat_ws") || it.is("||") && Kind::of(sql) == Kind::Define
        })
    };
    let writes = writes.filter(|(sql, _)| !(is_utf16 && joins(sql)));
    let writes = Vec::from_iter(writes.take(MOST_STATEMENTS));
    let filled = on_copy(&isolated::bundled(), &files, move |_, connection| {
        for (sql, params) in writes {
            // One that fails just adds nothing.
            let _ = connection.prepare(&sql).and_then(|mut it| drain(it.as_mut(), &params));
        }
        Ok(world::with(|world| world.disk.files().collect()))
    })?;
    Ok(filled.ok())
}

/// One page: the file's header, and an empty leaf as the schema's table.
pub(super) fn empty_file(format: FileFormat, page_size: u32) -> Vec<u8> {
    let (mut encoding, mut schema_format, mut reserved) = (1, 4, 0);
    let (mut largest_root, mut incremental) = (0, 0);
    match format {
        FileFormat::Utf16 { is_big_endian } => encoding = 2 + u8::from(is_big_endian),
        FileFormat::AutoVacuum { is_incremental } => {
            (largest_root, incremental) = (1, is_incremental.into());
        }
        FileFormat::SchemaFormat(number) => schema_format = number,
        FileFormat::ReservedBytes(count) => reserved = count,
    }
    let stored_size = ((page_size | page_size >> 16) as u16).to_be_bytes();
    let content_start = ((page_size - u32::from(reserved)) as u16).to_be_bytes();
    let fields: [(usize, &[u8]); 10] = [
        (0, b"SQLite format 3\0"),
        (16, &stored_size),
        // A rollback journal, and the fixed fractions of a page that a cell may take.
        (18, &[1, 1, reserved, 64, 32, 32]),
        (28, &[0, 0, 0, 1]),
        (44, &[0, 0, 0, schema_format]),
        (52, &[0, 0, 0, largest_root]),
        (56, &[0, 0, 0, encoding]),
        (64, &[0, 0, 0, incremental]),
        (100, &[13]),
        (105, &content_start),
    ];
    let mut page = vec![0; page_size as usize];
    for (offset, bytes) in fields {
        page[offset..offset + bytes.len()].copy_from_slice(bytes);
    }
    page
}
