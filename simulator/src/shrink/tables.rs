//! Passes that change several statements at once, because they share a table, a column or a name.

use std::ops::Range;

use super::parts::statements;
use super::search::Search;
use super::sql_mut;
use super::syntax::{self, Item};
use crate::case::{Action, Case, Step};
use crate::sql::{Kind, TokenKind, quote_name};

/// `CREATE TABLE name (columns)`.
pub(super) struct CreateTable<'a> {
    name: String,
    columns: Item<'a>,
}

impl<'a> CreateTable<'a> {
    pub fn parse(sql: &'a str) -> Option<Self> {
        let items = syntax::items(sql);
        let (head, rest) = items.split_at(items.iter().position(syntax::is_group)?);
        let has = |word| head.iter().any(|item| item.is(word));
        let name = head.last().filter(|_| has("CREATE") && has("TABLE") && !has("AS"))?.unquoted();
        Some(Self { name, columns: rest[0] })
    }

    /// The constraints of the whole table, which follow the columns, are left out.
    pub fn column_names(&self) -> Vec<String> {
        let constraints = ["CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"];
        let firsts = syntax::elements(&self.columns).into_iter().map(|element| element[0]);
        let names = firsts.take_while(|first| !constraints.iter().any(|word| first.is(word)));
        names.map(|name| name.unquoted()).collect()
    }
}

/// `INSERT INTO table (columns) VALUES (row), (row)`, or the same with a SELECT for its one row.
struct Insert<'a> {
    table: String,
    columns: Option<Item<'a>>,
    /// Each is a list with commas.
    rows: Vec<Vec<Item<'a>>>,
    /// Where the rows of VALUES stand.
    values: Option<Range<usize>>,
}

impl<'a> Insert<'a> {
    fn parse(sql: &'a str) -> Option<Self> {
        let items = syntax::items(sql);
        let into = items.iter().position(|item| item.is("INTO"))?;
        let (table, columns, source) = match &items[into + 1..] {
            [table, columns, source @ ..] if syntax::is_group(columns) => {
                (table, Some(*columns), source)
            }
            [table, source @ ..] => (table, None, source),
            [] => return None,
        };
        let (verb, rest) = source.split_first()?;
        let (rows, values) = if verb.is("VALUES") {
            let list = rest.iter().copied().filter(|item| !item.is(","));
            let rows: Vec<Item> = list.take_while(syntax::is_group).collect();
            (rows.iter().map(syntax::inside).collect(), Some(syntax::span(&rows)))
        } else {
            let list = rest.split(|item| item.is("FROM") || item.is("WHERE")).next();
            (vec![list.filter(|_| verb.is("SELECT"))?.to_vec()], None)
        };
        Some(Self { table: table.unquoted(), columns, rows, values })
    }

    /// The statement without one of its columns, in the list and in every row.
    fn without(&self, sql: &str, position: usize) -> Option<String> {
        let columns = self.columns.as_ref().map(syntax::inside);
        columns.iter().chain(&self.rows).rev().try_fold(sql.to_owned(), |sql, list| {
            Some(syntax::splice(&sql, syntax::element_with_comma(list, position)?, ""))
        })
    }
}

/// The case with each statement for which `rewrite` has another text changed.
pub(super) fn rewritten(case: &Case, rewrite: impl Fn(usize, &str) -> Option<String>) -> Case {
    let mut case = case.clone();
    for (index, step) in case.steps.iter_mut().enumerate() {
        if let Some(sql) = sql_mut(step)
            && let Some(text) = rewrite(index, sql)
        {
            *sql = text;
        }
    }
    case
}

fn without_step(mut case: Case, index: usize) -> Case {
    case.steps.remove(index);
    case
}

pub(super) fn renamed(case: &Case, old: &str, new: &str) -> Case {
    rewritten(case, |_, sql| Some(syntax::replace_tokens(sql, |it| syntax::is_name(it, old), new)))
}

/// The name that a statement gives to a table.
pub(super) fn defined_table(sql: &str) -> Option<String> {
    let items = syntax::items(sql);
    let name = match &items[..] {
        [alter, .., rename, to, name]
            if alter.is("ALTER") && rename.is("RENAME") && to.is("TO") =>
        {
            name
        }
        [create, table, name, select, ..]
            if create.is("CREATE") && table.is("TABLE") && select.is("AS") =>
        {
            name
        }
        _ => return CreateTable::parse(sql).map(|table| table.name),
    };
    Some(name.unquoted())
}

/// The names that the case gives to tables.
pub(super) fn names(case: &Case) -> Vec<String> {
    let mut names: Vec<_> = statements(case).filter_map(|(_, sql)| defined_table(sql)).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// The statement without each of its columns in turn, if it is an INSERT that lists them.
pub(super) fn inserts_with_fewer_columns(sql: &str) -> Vec<String> {
    let Some(insert) = Insert::parse(sql) else { return Vec::new() };
    let count = insert.columns.map_or(0, |columns| syntax::elements(&columns).len());
    (0..count).filter_map(|position| insert.without(sql, position)).collect()
}

/// The plainest statements that put a row in one of the case's tables.
pub(super) fn plain_inserts(case: &Case) -> Vec<String> {
    let tables = statements(case).filter_map(|(_, sql)| CreateTable::parse(sql));
    let of_table = |table: CreateTable| {
        let (name, width) = (spelled(&table.name), table.column_names().len());
        ["0", "1", "NULL"]
            .map(|value| format!("INSERT INTO {name} VALUES ({})", vec![value; width].join(", ")))
    };
    tables.flat_map(of_table).collect()
}

/// Offers a plain INSERT in place of each write, as many are only there to make a row or a commit.
pub(super) fn replace_writes(search: &mut Search) {
    search.replace_steps(|case, index| {
        let step = &case.steps[index];
        if !matches!(&step.action, Action::Sql { sql, .. } if Kind::of(sql) == Kind::Write) {
            return Vec::new();
        }
        let with = |sql| Step { action: Action::Sql { sql, params: Vec::new() }, ..step.clone() };
        plain_inserts(case).into_iter().map(with).collect()
    });
}

/// Drops a column from its table, from the INSERTs that fill it, and from the indexes that list it.
pub(super) fn drop_columns(search: &mut Search) {
    let columns = |case: &Case| {
        let tables = statements(case).filter_map(|(_, sql)| CreateTable::parse(sql));
        let of_table = |table: CreateTable| {
            let columns = table.column_names().into_iter().enumerate().rev();
            columns.map(move |(position, name)| Column {
                table: table.name.clone(),
                name,
                position,
            })
        };
        tables.flat_map(|table| of_table(table).collect::<Vec<_>>()).collect()
    };
    search.sweep(columns, |search, column: Column| {
        search.offer(rewritten(search.case(), |_, sql| column.dropped_from(sql)))
    });
}

struct Column {
    table: String,
    name: String,
    position: usize,
}

impl Column {
    fn dropped_from(&self, sql: &str) -> Option<String> {
        let place_in = |list: &Item| {
            syntax::elements(list).iter().position(|it| syntax::is_name(&it[0], &self.name))
        };
        if let Some(insert) = Insert::parse(sql) {
            let position = insert.columns.as_ref().map_or(Some(self.position), place_in)?;
            let is_own = insert.table.eq_ignore_ascii_case(&self.table);
            return insert.without(sql, position).filter(|_| is_own);
        }
        // Both CREATE TABLE and CREATE INDEX put their list right after the table's name.
        let items = syntax::items(sql);
        let list = items.windows(2).find(|pair| syntax::is_name(&pair[0], &self.table))?[1];
        Some(syntax::splice(
            sql,
            syntax::element_with_comma(&syntax::inside(&list), place_in(&list)?)?,
            "",
        ))
    }
}

/// Lets one step do the work of two.
pub(super) fn merge_steps(search: &mut Search) {
    search.sweep(merged_tables, Search::offer);
    search.sweep(folded_columns, Search::offer);
    search.sweep(merged_inserts, Search::offer);
}

/// Cases that use another table in place of one that a step creates or renames, without that step.
fn merged_tables(case: &Case) -> Vec<Case> {
    let mut cases = Vec::new();
    for (index, old) in statements(case).filter_map(|(at, sql)| Some((at, defined_table(sql)?))) {
        for new in names(case).iter().filter(|new| **new != old) {
            cases.push(without_step(renamed(case, &old, &spelled(new)), index));
        }
    }
    cases
}

fn spelled(name: &str) -> String {
    let is_bare =
        matches!(syntax::items(name)[..], [it] if it.kind == TokenKind::Word && it.text == name);
    let is_usable = is_bare && syntax::parses(&format!("DROP TABLE {name}"));
    if is_usable { name.to_owned() } else { quote_name(name) }
}

/// Cases whose table has from the start a column that ALTER TABLE added.
fn folded_columns(case: &Case) -> Vec<Case> {
    let fold = |(index, alter): (usize, &str)| {
        let items = syntax::items(alter);
        let [_, _, name, add, rest @ ..] = &items[..] else { return None };
        let keyword_count = usize::from(rest.first().filter(|_| add.is("ADD"))?.is("COLUMN"));
        let column = &alter[syntax::span(&rest[keyword_count..])];
        let with_column = |_, sql: &str| {
            let table = CreateTable::parse(sql).filter(|it| syntax::is_name(name, &it.name))?;
            let elements = syntax::elements(&table.columns);
            let end = syntax::span(elements[..table.column_names().len()].last()?).end;
            Some(syntax::splice(sql, end..end, &format!(", {column}")))
        };
        Some(without_step(rewritten(case, with_column), index))
    };
    statements(case).filter_map(fold).collect()
}

/// Cases in which one INSERT also has the rows of the next into the same table, or of the one before.
fn merged_inserts(case: &Case) -> Vec<Case> {
    let inserts: Vec<(usize, &str, String, Range<usize>)> = statements(case)
        .filter_map(|(index, sql)| {
            Insert::parse(sql).and_then(|insert| Some((index, sql, insert.table, insert.values?)))
        })
        .collect();
    let mut cases = Vec::new();
    for (position, first) in inserts.iter().enumerate() {
        let Some(second) = inserts[position + 1..].iter().find(|it| it.2 == first.2) else {
            continue;
        };
        let rows = [first, second].map(|(_, sql, _, rows)| &sql[rows.clone()]).join(", ");
        for ((kept, _, _, place), (dropped, ..)) in [(first, second), (second, first)] {
            let merge = |index, sql: &str| {
                (index == *kept).then(|| syntax::splice(sql, place.clone(), &rows))
            };
            cases.push(without_step(rewritten(case, merge), *dropped));
        }
    }
    cases
}
