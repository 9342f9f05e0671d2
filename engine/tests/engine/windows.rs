//! Window functions over every kind of frame, with real SQLite as the judge.

use crate::pair::{Dice, Pair, rounds};

const KEYS: &str =
    "NULL 1 1 2 2.5 3 5 8 -4 'a' 'A' 'b' x'00' 9223372036854775807 -9223372036854775808";
const VALUES: &str = "NULL 1 2 3 -7 10 0.5 2.25 '4' 'x'";
const CALLS: &str = "count(*) count(v) sum(v) sum(id) total(v) avg(v) min(v) max(k) group_concat(v) \
    group_concat(id,v) count(*)FILTER(WHERE(v>1)) group_concat(id)FILTER(WHERE(v>1)) first_value(v) \
    last_value(id) nth_value(id,2) nth_value(v,1+id%3) row_number() rank() dense_rank() \
    percent_rank() cume_dist() ntile(3) lag(v) lead(v,id%3,-1)";

fn frame(dice: &mut Dice) -> String {
    let unit = dice.word("ROWS GROUPS RANGE");
    let offsets = if unit == "RANGE" { "0 1 2 1.5 6" } else { "0 1 2 3 20" };
    let mut bound = |place: usize, side: &str| match place {
        0 => format!("UNBOUNDED {side}"),
        1 => format!("{} PRECEDING", dice.word(offsets)),
        2 => String::from("CURRENT ROW"),
        _ => format!("{} FOLLOWING", dice.word(offsets)),
    };
    let pairs = [
        (0, 0),
        (0, 1),
        (0, 2),
        (0, 3),
        (1, 0),
        (1, 1),
        (1, 2),
        (1, 3),
        (2, 0),
        (2, 2),
        (2, 3),
        (3, 0),
        (3, 3),
    ];
    let texts = pairs.map(|(start, end)| [bound(start, "PRECEDING"), bound(end, "FOLLOWING")]);
    let [start, end] = &texts[dice.below(texts.len())];
    let exclusion =
        dice.pick(&["", "", "", "EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES"]);
    format!("{unit} BETWEEN {start} AND {end} {exclusion}")
}

/// Both sort stably, from a scan in the order of rowids, so peers come in the same order.
#[test]
fn each_function_agrees_on_each_frame() {
    let mut dice = Dice::new();
    let mut pair = Pair::new("CREATE TABLE t(id INTEGER PRIMARY KEY, p, k, v)");
    for _ in 0..rounds(150) {
        pair.compare("DELETE FROM t", &[]);
        for id in 0..dice.below(14) {
            let (p, k, v) = (dice.word("1 1 2 NULL"), dice.word(KEYS), dice.word(VALUES));
            pair.compare(&format!("INSERT INTO t VALUES ({id}, {p}, {k}, {v})"), &[]);
        }
        for _ in 0..40 {
            let partition = dice.pick(&["", "PARTITION BY p"]);
            let order =
                dice.pick(&["", "DESC", "NULLS LAST", "DESC NULLS FIRST", "COLLATE NOCASE"]);
            let mut window = format!("{partition} ORDER BY k {order} {}", frame(&mut dice));
            let call = dice.word(CALLS);
            // Without these words, SQLite's sum stays real after a real has left the frame.
            if call == "sum(v)" && !window.contains("EXCLUDE") {
                window += "EXCLUDE NO OTHERS";
            }
            pair.compare(
                &format!("SELECT id, k, v, {call} OVER ({window}) FROM t ORDER BY id"),
                &[],
            );
        }
    }
    pair.assert_agreement();
}

#[test]
fn a_partition_may_be_larger_than_memory_allows() {
    let mut pair = Pair::new(
        "PRAGMA cache_size = 2; CREATE TABLE t(id INTEGER PRIMARY KEY, body);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
         INSERT INTO t SELECT i, printf('%0100d', i * 7919 % 20000) FROM n",
    );
    pair.compare(
        "SELECT sum(id * length(least)), sum(id * later), max(body) FROM (SELECT id, body,
             ltrim(min(body) OVER (ORDER BY id ROWS BETWEEN 9000 PRECEDING AND 50 FOLLOWING), '0') AS least,
             count(*) OVER (ORDER BY body ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS later FROM t)",
        &[],
    );
    pair.assert_agreement();
}
