//! Statements whose text shows that they are unsafe, though the replica may come out equal.

use crate::content::{Object, objects};
use crate::sql::{Token, UNDECLARED_FUNCTION, tokens};
use crate::value::Row;

/// Whatever the schema, a call of one of these is unsafe.
const VOLATILE_FUNCTIONS: [&str; 8] = [
    "changes",
    "random",
    "randomblob",
    "sqlite_version",
    "sysdate",
    "total_changes",
    "uuid",
    UNDECLARED_FUNCTION,
];

pub(super) fn is_plainly_unsafe(sql: &str, schema: &[Row]) -> bool {
    let mut words = tokens(sql);
    let is_delayed = ["INSERT", "DELAYED"].iter().all(|it| words.next().is_some_and(|w| w.is(it)));
    let mut views = Vec::from_iter(objects(schema).filter(|it| it.kind == "view"));
    is_delayed || calls_volatile(sql, &mut views)
}

/// Whether it does, or a view that it reads. RETURNING writes nothing, and a common table may go unused.
fn calls_volatile(sql: &str, unread_views: &mut Vec<Object>) -> bool {
    let words: Vec<Token> = tokens(sql).take_while(|token| !token.is("RETURNING")).collect();
    let is_call = |three: &[Token]| {
        !three[0].is_any(&["INTO", "VIEW", "."])
            && three[1].is_any(&VOLATILE_FUNCTIONS)
            && three[2].is("(")
    };
    let reads_volatile_view = |three: &[Token]| {
        let is_source = !three[0].is_any(&["DISTINCT", "DELETE"]) && three[1].is("FROM");
        let view = unread_views.iter().position(|it| is_source && three[2].is(it.name));
        view.is_some_and(|at| calls_volatile(unread_views.swap_remove(at).sql, unread_views))
    };
    !words.iter().any(|word| word.is("WITH"))
        && (words.windows(3).any(is_call) || words.windows(3).any(reads_volatile_view))
}
