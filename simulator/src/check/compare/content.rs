//! Compares all that a database holds with what it should.

use std::borrow::Cow;

use super::{blank, drop_unused_sequences};
use crate::allowance::Allowance;
use crate::check::notes::Notes;
use crate::check::open::OpenTables;
use crate::check::schedule::Schedule;
use crate::check::violation::{Gap, Part, Problem, Shown, Violation, Witness};
use crate::content::{Content, Object, objects};
use crate::promise::Check;
use crate::sql::{NOISE_COLUMN, tokens};
use crate::value::{Row, without};

const SEQUENCES: &str = "sqlite_sequence";

/// Where [`Content::schema`] has each object's SQL.
const TEXT_COLUMN: usize = 3;

/// The first way in which a content isn't the expected one, as a violation of `check`.
pub(in crate::check) fn difference(
    check: Check,
    witness: Witness,
    expected: &Content,
    actual: &Content,
) -> Option<Violation> {
    Some(Violation { check, ..first_difference(witness, expected, actual, |_| false)? })
}

/// The same, as a violation of the check that its part belongs to. Change logs come last, as any other
/// difference would show in them too.
pub(in crate::check) fn first_difference(
    witness: Witness,
    expected: &Content,
    actual: &Content,
    is_log: impl Fn(&str) -> bool,
) -> Option<Violation> {
    let differ = |check, part: Part, expected: &[Row], actual: &[Row]| {
        (expected != actual).then(|| {
            let violation = Violation::new(check, Problem::WrongContent { witness, part });
            violation.showing(Shown::Sorted(expected.to_vec()), Shown::Sorted(actual.to_vec()))
        })
    };
    let names_log = |row: &&Row| row.first().and_then(|name| name.as_str()).is_some_and(&is_log);
    let tables = |last: bool| {
        let pairs = expected.tables.iter().zip(&actual.tables);
        let mut pairs = pairs.filter(|((name, _), _)| (is_log(name) || name == SEQUENCES) == last);
        let ((name, expected), (_, actual)) = pairs.find(|(one, other)| one.1 != other.1)?;
        let in_log = last && (is_log(name) || without(expected, actual).iter().any(names_log));
        let check = if in_log { Check::Cdc } else { Check::Result };
        differ(check, Part::Table(name.clone()), expected, actual)
    };
    let header = |content: &Content| [content.header.clone()];
    differ(Check::Schema, Part::Schema, &expected.schema, &actual.schema)
        .or_else(|| tables(false))
        .or_else(|| tables(true))
        .or_else(|| differ(Check::Schema, Part::Header, &header(expected), &header(actual)))
}

/// Both contents, with that hidden in which they differ and which the run's allowances let go.
pub(in crate::check) fn masked<'a>(
    contents: [&'a Content; 2],
    schedule: &Schedule,
    open: &OpenTables,
    notes: &mut Notes,
) -> [Cow<'a, Content>; 2] {
    let mut pair = contents.map(Cow::Borrowed);
    if pair[0].schema != pair[1].schema && !schedule.capabilities.exact_schema {
        let same_objects =
            |one: &Row, other: &Row| one.get(..TEXT_COLUMN) == other.get(..TEXT_COLUMN);
        let is_alike = pair[0].schema.iter().zip(&pair[1].schema).all(|(a, b)| same_objects(a, b));
        if is_alike && notes.allow(Allowance::SchemaText) {
            pair.iter_mut().for_each(|it| blank(&mut it.to_mut().schema, TEXT_COLUMN));
        }
    }
    let may_hide = schedule.has_noise || !open.is_empty() || !schedule.capabilities.exact_schema;
    if pair[0].schema != pair[1].schema || !may_hide {
        return pair;
    }
    for (index, table) in objects(&contents[0].schema).filter(Object::is_compared_table).enumerate()
    {
        let mut hide = |allowance, notes: &mut Notes, mask: &dyn Fn(&mut Vec<Row>)| {
            let is_used = pair[0].tables[index] != pair[1].tables[index] && notes.allow(allowance);
            for content in pair.iter_mut().filter(|_| is_used) {
                let rows = &mut content.to_mut().tables[index].1;
                mask(rows);
                rows.sort_unstable();
            }
            is_used
        };
        if let Some(column) = noise_column(&table) {
            hide(Allowance::NoiseColumn, notes, &|rows| blank(rows, column));
        }
        if table.name == SEQUENCES {
            hide(Allowance::SchemaText, notes, &drop_unused_sequences);
            let is_open = |row: &Row| open.get(row[0].as_str().unwrap_or_default()).is_some();
            if !open.is_empty() {
                hide(Allowance::OpenColumn, notes, &|rows| rows.retain(|row| !is_open(row)));
            }
        }
        let Some(open) = open.get(table.name) else { continue };
        if !open.columns.is_empty() {
            hide(Allowance::OpenColumn, notes, &|rows| {
                open.columns.keys().for_each(|&at| blank(rows, at))
            });
        }
        if open.is_whole && hide(Allowance::OpenTable, notes, &Vec::clear) {
            notes
                .gap
                .get_or_insert(Gap::OpenTable { name: table.name.to_owned(), step: open.step });
        }
    }
    pair
}

/// Where an audit's rows have the column for what can't be predicted.
fn noise_column(table: &Object) -> Option<usize> {
    if !table.sql.contains(NOISE_COLUMN) {
        return None;
    }
    let words = Vec::from_iter(tokens(table.sql).filter(|word| word.depth == 1));
    let mut definitions = words.split(|word| word.is(",")).filter_map(<[_]>::first);
    // The rowid comes before the columns.
    Some(definitions.position(|name| name.is(NOISE_COLUMN))? + usize::from(table.has_rowid()))
}
