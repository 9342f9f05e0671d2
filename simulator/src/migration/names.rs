//! Finds views and triggers whose names no longer resolve.
//!
//! SQLite looks at their SQL only when a statement uses them. So each is put to use here, in a
//! statement that is compiled and never run.

use super::lineage::Sides;
use super::schema::{Object, Schema, columns};
use super::slips::taken_for_strings;
use super::sql::{Ddl, ask, compile_error, is_name, mentions, spell};
use super::{Damage, Result, Slip};
use crate::sql::{Token, quote_name, tokens};
use crate::target::Connection;

/// What is wrong with a view or trigger.
#[derive(Default)]
struct Flaws {
    error: Option<String>,
    /// The quoted names that are taken for strings.
    strings: Vec<String>,
    /// The columns of an UPDATE OF that the table lacks.
    unknown_columns: Vec<String>,
}

pub(super) fn unresolved(sides: &Sides, warn: &mut impl FnMut(Slip)) -> Result<Vec<Damage>> {
    let mut damage = Vec::new();
    for (key, object) in &sides.new.objects {
        let now = flaws(sides.after, sides.new, object)?;
        let former = sides.old.objects.get(key);
        let then =
            former.map(|it| flaws(sides.before, sides.old, it)).transpose()?.unwrap_or_default();
        let (kind, name) = (|| object.kind.clone(), || object.name.clone());
        if let Some(error) = now.error.filter(|error| then.error.as_ref() != Some(error)) {
            let was_broken = then.error.zip(former).is_some_and(|(error, former)| {
                !lacks_function(sides.before, sides.old, former, &error)
            });
            if lacks_function(sides.after, sides.new, object, &error) {
                warn(Slip::LacksFunction { kind: kind(), name: name(), error: error.clone() });
                damage.push(Damage::LacksFunction { kind: kind(), name: name(), error });
            } else if !was_broken {
                damage.push(Damage::Unresolved { kind: kind(), name: name(), error });
            }
            continue;
        }
        for column in now.strings.into_iter().filter(|it| !then.strings.contains(it)) {
            if former.is_some_and(|it| then.error.is_none() && mentions(&it.sql, &column)) {
                damage.push(Damage::NameBecameString { kind: kind(), name: name(), column });
            } else {
                let within = Some(format!("{} {}", object.kind, object.name));
                warn(Slip::NameTakenForString { name: column, within });
            }
        }
        let unknown =
            now.unknown_columns.into_iter().filter(|it| !then.unknown_columns.contains(it));
        damage.extend(unknown.map(|column| Damage::NeverFires { trigger: name(), column }));
    }
    Ok(damage)
}

fn flaws(database: &dyn Connection, schema: &Schema, object: &Object) -> Result<Flaws> {
    match object.kind.as_str() {
        "view" => Ok(view_flaws(database, object)),
        "trigger" => trigger_flaws(database, schema, object),
        _ => Ok(Flaws::default()),
    }
}

fn view_flaws(database: &dyn Connection, view: &Object) -> Flaws {
    let error = compile_error(database, &format!("SELECT * FROM {}", quote_name(&view.name)));
    let words = Ddl::parse(&view.sql).map(|ddl| ddl.rest).unwrap_or_default();
    let start = words.iter().position(|it| it.depth == 0 && it.is("AS")).map_or(0, |at| at + 1);
    let strings = taken_for_strings(&spell(&words[start..]), |sql| database.prepare(sql).is_ok());
    Flaws { error, strings, ..Flaws::default() }
}

fn trigger_flaws(database: &dyn Connection, schema: &Schema, trigger: &Object) -> Result<Flaws> {
    let columns = match columns(database, &trigger.table) {
        Ok(columns) => columns,
        Err(error) => return Ok(Flaws { error: Some(error.message), ..Flaws::default() }),
    };
    let (table, words) = (quote_name(&trigger.table), event(trigger));
    let watched = words.iter().skip(2).filter(|it| !it.is(",")).map(Token::unquoted);
    let is_column = |name: &String| {
        let known = columns.iter().map(|it| it.name.as_str()).chain(["rowid", "_rowid_", "oid"]);
        known.into_iter().any(|it| it.eq_ignore_ascii_case(name))
    };
    let unknown_columns = watched.filter(|name| !is_column(name)).collect();
    let firing = match words.first() {
        Some(verb) if verb.is("INSERT") => format!("INSERT INTO {table} DEFAULT VALUES"),
        Some(verb) if verb.is("DELETE") => format!("DELETE FROM {table}"),
        _ => {
            let stored = columns.iter().filter(|it| !it.is_generated);
            let terms = Vec::from_iter(stored.map(|it| format!("{} = NULL", quote_name(&it.name))));
            format!("UPDATE {table} SET {}", terms.join(", "))
        }
    };
    // The same statement fires these, so they make way for the one that is being tried.
    let is_rival = |it: &&Object| {
        it.kind == "trigger"
            && it.table.eq_ignore_ascii_case(&trigger.table)
            && event(it).first().zip(words.first()).is_some_and(|(one, other)| one.is(other.text))
    };
    let attempt = |sql: &str| -> Result<()> {
        ask(database, "SAVEPOINT attempt")?;
        let mut rivals = schema.objects.values().filter(is_rival);
        let outcome = rivals
            .try_for_each(|it| {
                ask(database, &format!("DROP TRIGGER {}", quote_name(&it.name))).map(drop)
            })
            .and_then(|()| ask(database, sql))
            .and_then(|_| database.prepare(&firing).map(drop));
        ask(database, "ROLLBACK TO attempt")?;
        ask(database, "RELEASE attempt").and(outcome)
    };
    let error = attempt(&trigger.sql).err().map(|error| error.message);
    let strings = taken_for_strings(&trigger.sql, |sql| attempt(sql).is_ok());
    Ok(Flaws { error, strings, unknown_columns })
}

/// The words that say when a trigger fires, such as `UPDATE OF a, b`.
fn event(trigger: &Object) -> Vec<Token<'_>> {
    let words = Ddl::parse(&trigger.sql).map(|ddl| ddl.rest).unwrap_or_default().into_iter();
    let is_verb = |word: &Token| word.is("INSERT") || word.is("UPDATE") || word.is("DELETE");
    words.skip_while(|word| !is_verb(word)).take_while(|word| !word.is("ON")).collect()
}

/// Whether the error is the one that a call of a name, or its use as a collation, gives by itself.
/// The name may stand in a view or trigger that this one leads to.
fn lacks_function(
    database: &dyn Connection,
    schema: &Schema,
    object: &Object,
    error: &str,
) -> bool {
    let others = schema.objects.values().filter(|it| it.kind == "view" || it.kind == "trigger");
    let words = [object].into_iter().chain(others).flat_map(|it| tokens(&it.sql));
    words.filter(|word| is_name(word) && error.contains(&word.unquoted())).any(|word| {
        let name = quote_name(&word.unquoted());
        let uses = [format!("SELECT {name}()"), format!("SELECT 1 WHERE ? < ? COLLATE {name}")];
        uses.iter().any(|sql| compile_error(database, sql).as_deref() == Some(error))
            && !is_built_in(database, &word.unquoted())
    })
}

fn is_built_in(database: &dyn Connection, name: &str) -> bool {
    let functions = ask(database, "PRAGMA function_list").unwrap_or_default();
    functions.iter().any(|row| row[0].as_str().is_some_and(|it| it.eq_ignore_ascii_case(name)))
}
