//! Statements whose results SQL fixes, but for their order. They mostly name the columns of an
//! index, since that is where a plan can go wrong.
//!
//! Each is drawn from a list of patterns. In a pattern, `@` is the main table, `^` the table that it
//! refers to, and a word in braces is filled in.

use super::draw::Draw;
use super::tables::{Column, Table, VIEWS};

const QUERIES: &[&str] = &[
    "SELECT * FROM {source} t WHERE {filter}",
    "SELECT count(*) FROM {source} t WHERE {filter}",
    "SELECT {keys} FROM {source} t ORDER BY {order} LIMIT 5",
    "SELECT {keys} FROM {source} t WHERE {filter} ORDER BY {order} LIMIT 5",
    "SELECT * FROM {source} t ORDER BY {order}, t.id LIMIT 5 OFFSET 3",
    "SELECT * FROM {source} t WHERE {filter} ORDER BY t.{b}, t.id LIMIT 5",
    "SELECT id, (SELECT count(*) FROM ^ WHERE rank = t.rank) FROM @ t ORDER BY {order}, id LIMIT 5",
    "SELECT {extreme}({a}) FROM {source} t",
    "SELECT {extreme}({b}) FROM {source} t WHERE {filter}",
    "SELECT DISTINCT {a} FROM {source} t",
    "SELECT DISTINCT {keys} FROM @ t WHERE {filter} ORDER BY {order} LIMIT 5",
    "SELECT {keys}, count(*) FROM @ t WHERE {filter} GROUP BY {keys} ORDER BY {order} LIMIT 5",
    "SELECT * FROM (SELECT {keys}, count(*) FROM @ t GROUP BY {keys}) t WHERE {term}",
    "SELECT * FROM (SELECT *, count(*) OVER (PARTITION BY {a}) FROM @) t WHERE {term}",
    "WITH t AS (SELECT * FROM @ WHERE kind < 3) SELECT * FROM t WHERE {filter}",
    "SELECT {a} FROM @ t WHERE {filter} {compound} SELECT id FROM ^ p WHERE {other} ORDER BY 1",
    "SELECT {a} FROM @ UNION SELECT id FROM ^ ORDER BY 1 LIMIT 5",
    "SELECT t.id, p.id FROM {source} t {join} {parent} p ON p.id = t.parent WHERE {filter}",
    "SELECT t.id, p.id FROM {parent} p {join} {source} t ON p.id = t.parent WHERE {other}",
    "SELECT t.id, p.id FROM ^ p {join} @ t ON p.id = t.parent WHERE {filter} AND {other}",
    "SELECT t.id, p.id FROM ^ p {join} @ t ON p.id = t.parent AND {filter} WHERE {other}",
    "SELECT t.id, p.id FROM @ t JOIN ^ p ON p.{a} = t.{a} WHERE {term} AND {other}",
    "SELECT t.id FROM @ t LEFT JOIN ^ p ON p.id = t.parent WHERE {filter}",
    "SELECT {keys} FROM ^ p JOIN @ t ON p.id = t.parent WHERE {other} ORDER BY {order} LIMIT 5",
    "SELECT p.id, t.id FROM ^ p {join} @ t ON p.id = t.parent ORDER BY p.id, t.id LIMIT 5",
    "SELECT count(*) FROM region r, ^ p, @ t WHERE r.id = p.parent AND p.id = t.parent AND {filter}",
    "SELECT count(*) FROM @ t, ^ p, region r WHERE r.id = p.parent AND p.id = t.parent AND r.id = 3",
    "SELECT count(*) FROM @ t, @ u, ^ p WHERE u.parent = t.parent AND t.parent = p.id AND {other}",
    "SELECT * FROM {source} t WHERE parent IN (SELECT id FROM ^ p WHERE {other})",
    "SELECT * FROM @ t WHERE ({keys}) IN (SELECT {keys} FROM ^ t WHERE id < 9)",
    "SELECT id FROM ^ p WHERE {other} AND {not} EXISTS (SELECT 1 FROM {source} t WHERE parent = p.id)",
    "SELECT id, (SELECT {extreme}({b}) FROM @ t WHERE {a} = p.{a}) FROM ^ p WHERE {other}",
];

const WRITES: &[&str] = &[
    "UPDATE @ AS t SET rank = rank + 1 WHERE {filter}",
    "UPDATE @ AS t SET rank = p.rank FROM ^ p WHERE p.id = t.parent AND {other}",
    "DELETE FROM @ AS t WHERE {filter}",
    "DELETE FROM ^ WHERE id IN (3, 5)",
];

/// Conditions on the column `{a}`. It and `{b}` have the values `{x}` and `{y}`.
const TERMS: &[&str] = &[
    "$.{a} = {x}",
    "$.{a} = {x}",
    "$.{a} IS {x}",
    "$.{a} IN ({x}, {near}, NULL)",
    "($.{a} = {x} OR $.{a} = {near})",
    "$.{a} BETWEEN {x} AND {near}",
    "$.{a} < {low}",
    "$.{a} >= {high}",
    "($.{a} > {high} OR $.{a} = {high})",
    "$.{a} IN (SELECT {x} UNION SELECT {near})",
    "$.{a} = coalesce(NULL, {x})",
];

const FILTERS: &[&str] = &[
    "{term}",
    "{term}",
    "{term} AND {next}",
    "{term} AND {next}",
    "{next}",
    "({term} OR $.id = 9)",
    "{term} AND ({next} OR $.{b} IS NULL)",
    "{term} AND $.rare IS NOT NULL",
    "{term} AND $.kind = 1",
    "$.rare IS NOT NULL",
    "($.{a}, $.{b}) = ({x}, {y})",
    "($.{a}, $.{b}) > ({high}, {y})",
    "($.{a}, $.{b}) IN (VALUES ({x}, {y}), ({near}, {y}))",
    "($.{a} > {x} OR $.{a} = {x} AND $.{b} > {y})",
    "$.{a} = {x} AND $.{b} < $.{a}",
    "$.code LIKE 'v001%'",
    "$.code GLOB 'v001*'",
    "$.{a} = {x} AND $.code GLOB 'v001*'",
    "lower($.code) = 'v00003'",
];

pub struct Statement {
    pub sql: String,
    pub writes: bool,
}

pub fn generate(draw: &mut Draw, tables: &[Table]) -> Statement {
    let main = 1 + draw.below(tables.len() as u64 - 1) as usize;
    let (table, parent) = (&tables[main], &tables[main - 1]);
    let (keys, writes) = (keys_of(draw, table), draw.one_in(10));
    let pattern = *draw.pick(if writes { WRITES } else { QUERIES });
    let parent_keys = keys_of(draw, parent);
    let view = |draw: &mut Draw, name: &str| match draw.one_in(3) {
        true => format!("{name}_{}", draw.pick(&VIEWS).0),
        false => name.to_owned(),
    };
    let sql = fill(pattern, |word| match word {
        "source" => view(draw, table.name),
        "parent" => view(draw, parent.name),
        "filter" => condition(draw, FILTERS, keys, "t"),
        "term" => condition(draw, TERMS, keys, "t"),
        "other" => condition(draw, FILTERS, parent_keys, "p"),
        "a" => keys[0].name.to_owned(),
        "b" => keys[1].name.to_owned(),
        "keys" => format!("t.{}, t.{}", keys[0].name, keys[1].name),
        "order" => {
            let [first, second] = draw.pick(&[["", ""], ["", ""], ["DESC", "DESC"], ["DESC", ""]]);
            format!("t.{} {first}, t.{} {second}", keys[0].name, keys[1].name)
        }
        "extreme" => draw.pick(&["min", "max"]).to_string(),
        "not" => draw.pick(&["", "NOT"]).to_string(),
        "join" => draw.pick(&["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN"]).to_string(),
        "compound" => draw.pick(&["UNION", "UNION ALL", "INTERSECT", "EXCEPT"]).to_string(),
        _ => unreachable!("no pattern has the word {word}"),
    });
    Statement { sql: sql.replace('@', table.name).replace('^', parent.name), writes }
}

/// The first two columns of an index, made up with others if it has only one.
fn keys_of(draw: &mut Draw, table: &Table) -> [Column; 2] {
    let mut positions = draw.pick(&table.indexes).clone();
    positions.push((positions[0] + 1 + draw.below(5) as usize) % table.columns.len());
    [0, 1].map(|at| table.columns[positions[at]])
}

fn condition(draw: &mut Draw, patterns: &[&str], [a, b]: [Column; 2], alias: &str) -> String {
    let (x, y) = (draw.below(a.value_count), draw.below(b.value_count));
    let margin = 1 + a.value_count / 500;
    let pattern = *draw.pick(patterns);
    let filled = fill(pattern, |word| match word {
        "term" => condition(draw, TERMS, [a, b], alias),
        "next" => condition(draw, TERMS, [b, a], alias),
        "a" => a.name.to_owned(),
        "b" => b.name.to_owned(),
        "x" => a.literal(x),
        "y" => b.literal(y),
        "near" => a.literal(x + margin),
        "low" => a.literal(margin),
        "high" => a.literal(a.value_count - margin),
        _ => unreachable!("no condition has the word {word}"),
    });
    filled.replace('$', alias)
}

fn fill(pattern: &str, mut value_of: impl FnMut(&str) -> String) -> String {
    let piece = |(position, piece): (usize, &str)| match position % 2 {
        0 => piece.to_owned(),
        _ => value_of(piece),
    };
    pattern.split(['{', '}']).enumerate().map(piece).collect()
}
