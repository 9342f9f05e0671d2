//! JSON functions beside SQLite's, on generated input; and what SQLite can't be asked about.

mod generate;
mod series;

use shakedown_engine::{ErrorCode, Value};

use crate::library::{column, connect};
use crate::pair::{Pair, ask_engine, ask_sqlite, rounds};
use generate::Generator;

/// Each has a letter for each parameter: a document, a path, a short path or a value.
/// `JSON` stands for both `json` and `jsonb`.
const CALLS: &[(&str, &str)] = &[
    ("d", "JSON(?)"),
    ("d", "json_valid(?1), json_valid(?1, 2), json_valid(?1, 4), json_valid(?1, 9)"),
    ("d", "json_error_position(?)"),
    ("d", "json_type(?1), json_array_length(?1), json_pretty(?1)"),
    ("dv", "json_pretty(?, ?)"),
    ("dp", "json_type(?1, ?2), json_array_length(?1, ?2)"),
    ("dp", "JSON_extract(?1, ?2), subtype(JSON_extract(?1, ?2))"),
    ("dpp", "JSON_extract(?, ?, ?)"),
    ("ds", "?1 -> ?2, ?1 ->> ?2"),
    ("dpvpd", "JSON_set(?, ?, ?, ?, JSON(?))"),
    ("dpvpv", "JSON_insert(?, ?, ?, ?, ?)"),
    ("dpdpv", "JSON_replace(?, ?, JSON(?), ?, ?)"),
    ("dpv", "JSON_array_insert(?, ?, ?)"),
    ("dpp", "JSON_remove(?, ?, ?)"),
    ("dd", "JSON_patch(?, ?)"),
    (
        "ddd",
        "JSON_patch(JSON_set('{}', '$.a', JSON(?), '$.b', 'ample'), JSON_object('a', JSON(?), 'b', ? -> 0))",
    ),
    ("vdp", "JSON_array(?1, JSON(?2), ?2 -> ?3, ?2 ->> ?3), json_quote(?1)"),
    ("vvd", "JSON_object(?, ?, 'k', JSON(?))"),
    ("d", "rowid, *, json, root, subtype(value) FROM JSON_each(?)"),
    ("d", "rowid, * FROM JSON_tree(?)"),
    ("dp", "*, root FROM JSON_each(?, ?)"),
    ("dp", "*, root FROM JSON_tree(?, ?)"),
    ("d", "JSON_group_array(value), JSON_group_object(key, value) FROM JSON_tree(?)"),
];

/// A query with each of its arguments, in which `document` makes the documents.
fn query(from: &mut Generator, document: fn(&mut Generator) -> Value) -> (String, Vec<Value>) {
    let (letters, call) = from.dice.pick(CALLS);
    let argument = |letter| match letter {
        'd' => document(from),
        'p' => from.path(),
        's' => from.short_path(),
        _ => from.value(),
    };
    let arguments = letters.chars().map(argument).collect();
    (format!("SELECT {}", call.replace("JSON", from.dice.word("json|jsonb"))), arguments)
}

#[test]
fn functions_agree_with_sqlite() {
    let (mut pair, mut generator) = (Pair::new(""), Generator::new());
    for _ in 0..rounds(30_000) {
        let (sql, arguments) = query(&mut generator, Generator::document);
        pair.compare(&sql, &arguments);
    }
    pair.assert_agreement();
}

/// Whether a blob is either no JSONB at all, or stands for valid JSON in valid UTF-8.
fn is_well_formed(pair: &Pair, blob: &[Value]) -> bool {
    let sql = "SELECT CASE WHEN NOT json_valid(?1, 4) THEN '' WHEN NOT json_valid(?1, 8) THEN NULL
        WHEN json_valid(json(?1)) THEN json(?1) END";
    matches!(ask_sqlite(&pair.sqlite, sql, blob).as_deref(), Ok([Value::Text(text)]) if str::from_utf8(text).is_ok())
}

/// What a function makes of malformed JSONB is left open by SQLite. Whether it is malformed isn't.
#[test]
fn damaged_jsonb_is_told_from_sound_as_in_sqlite() {
    let (mut pair, mut generator) = (Pair::new(""), Generator::new());
    let mut counts = [0, 0];
    for _ in 0..rounds(20_000) {
        let (sql, arguments) = query(&mut generator, Generator::damaged_jsonb);
        let mut is_sound = true;
        for blob in arguments.chunks(1).filter(|it| matches!(it, [Value::Blob(_)])) {
            pair.compare(
                "SELECT json_valid(?1, 4), json_valid(?1, 8), json_error_position(?1)",
                blob,
            );
            is_sound &= is_well_formed(&pair, blob);
        }
        counts[usize::from(is_sound)] += 1;
        if is_sound {
            pair.compare(&sql, &arguments);
        } else if let Err(error) = ask_engine(&pair.engine, &sql, &arguments) {
            assert!(
                error.contains("JSON") || error.contains("json") || error.contains("array"),
                "{error}"
            );
        }
    }
    assert!(counts.iter().all(|&count| count > 2000), "{counts:?}");
    pair.assert_agreement();
}

#[test]
fn the_deepest_documents_need_little_stack() {
    let compare = || {
        let mut pair = Pair::new("");
        for depth in [999, 1000, 1001, 100_000] {
            for (open, close, step) in [("[", "]", "[0]"), ("{\"a\":", "}", ".a")] {
                let text = format!("{}1{}", open.repeat(depth), close.repeat(depth));
                let arguments =
                    [text, format!("${}", step.repeat(depth))].map(|it| it.as_str().into());
                for call in [
                    "json_valid(?1), json_error_position(?1), ?2",
                    "json(?1), jsonb(?1), json_pretty(?1, ''), ?1 ->> ?2",
                    "json_valid(jsonb(?1), 8), json_error_position(jsonb(?1)), ?2",
                    "jsonb_patch(?1, ?1), jsonb_patch('{}', ?1), jsonb_remove(?1, ?2)",
                    "jsonb_set(json_remove(?1, '$.a', '$[0]'), ?2, 2)",
                    "jsonb_set('{}', ?2, ?1)",
                    "json_set(?1, ?2, json('[]'))",
                    "jsonb_set(?1, ?2, jsonb(?1)) ->> ?2",
                    "count(*), max(length(fullkey)), ?2 FROM json_tree(jsonb_set(?1, ?2, jsonb(?1)))",
                ] {
                    pair.compare(&format!("SELECT {call}"), &arguments);
                }
            }
        }
        pair.assert_agreement();
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(compare).unwrap().join().unwrap();
}

#[test]
fn the_tallest_calls_fit_on_a_usual_stack() {
    let run = || {
        let connection = connect("");
        let arrays = format!("{}1{}", "[".repeat(990), "]".repeat(990));
        for (call, levels, expected) in [
            ("json_array(", 1, arrays.as_str()),
            ("json_quote(coalesce(NULL, ", 2, "1"),
            ("json_quote(max(0, ", 2, "1"),
        ] {
            let sql = format!("SELECT {}1{}", call.repeat(990 / levels), ")".repeat(990));
            assert_eq!(column(&connection, &sql), Ok(vec![expected.to_owned()]), "{call}");
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn results_are_held_to_the_length_limit() {
    let connection = connect("");
    connection.set_length_limit(1000);
    for call in [
        "json_quote(?1)",
        "jsonb_array(?1)",
        "json_object(?1, 1)",
        "jsonb_set('[]', '$[#]', ?1, '$[#]', ?1)",
        "json_pretty('[[[1]]]', ?1)",
        "json_extract(jsonb_set('0', '$', ?1), '$', '$')",
        "json_group_array(?1)",
        "value FROM json_each(jsonb_set('[[]]', '$[0][0]', ?1))",
    ] {
        let error = connection.execute(&format!("SELECT {call}"), ["\n".repeat(600)]).unwrap_err();
        assert_eq!(error.code(), ErrorCode::TooBig, "{call}");
    }
}

#[test]
fn change_images_can_be_queried() {
    let connection = connect(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, name, size);
         PRAGMA unstable_capture_data_changes_conn('full');
         INSERT INTO t VALUES (1, 'a \"b\"', 1.5);
         UPDATE t SET size = 9e999, name = json_array(name)",
    );
    let changed = "SELECT format('%s: %s, %s', key, row_before ->> key, value)
         FROM turso_cdc, json_each(row_after)
         WHERE row_before -> key IS NOT row_after -> key AND row_before NOT NULL ORDER BY key";
    let expected = [r#"name: a "b", ["a \"b\""]"#, "size: 1.5, Inf"].map(String::from);
    assert_eq!(column(&connection, changed), Ok(expected.to_vec()));
}
