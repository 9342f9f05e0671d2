//! Any bytes as a document, given to the JSON functions of the engine and of SQLite.
//!
//! An input is a path, a line break and the document, which is tried as text and as a blob. Both
//! sides must agree on whether it is well-formed. If it is, they must agree on everything.

use shakedown_engine::Value;

use crate::differential::sides::{Engine, PlanMode, Sqlite};
use crate::mutator::Mutator;

/// `@D` stands for the document, and `@P` for the path.
const VERDICTS: &str = "json_valid(@D), json_valid(@D, 2), json_valid(@D, 4), json_valid(@D, 8), json_error_position(@D)";

const CALLS: [&str; 12] = [
    "json(@D), jsonb(@D)",
    "json_pretty(@D)",
    "json_type(@D, @P), json_array_length(@D, @P)",
    "@D -> @P, @D ->> @P",
    "jsonb_extract(@D, @P), json_extract(@D, @P, '$')",
    "jsonb_set(@D, @P, 1), json_insert(@D, @P, json(@D))",
    "jsonb_array_insert(@D, @P, 'a')",
    "jsonb_remove(@D, @P)",
    "jsonb_patch(@D, @D -> @P)",
    "jsonb_patch('{a: {b: 1}, c: 2}', @D)",
    "* FROM json_tree(@D)",
    "* FROM jsonb_each(@D, @P)",
];

/// The document as JSON, if it is a blob that stands for such, or text that is only ever parsed.
const AS_JSON: &str = "CASE WHEN NOT json_valid(@D, 4) THEN CAST(@D AS TEXT)
    WHEN NOT json_valid(@D, 8) THEN NULL WHEN json_valid(json(@D)) THEN json(@D) END";

const SAMPLES: [&[u8]; 3] = [
    b"$.a[1]\n{\"a\": [1, -2.5e3, \"x\\u00e9\\n\", {\"b\": null}], \"c\": true}",
    b"$[#-1].\"b\"\n[0x1F, .5, +Infinity, 'it\\'s\\x41', /* c */ {b: NaN,},]",
    b"$.a[0]\n\xcc\x13\x17a\xcb\x0f\x131\x351.5\x28\\n\x4c\x17b\x00\x01",
];

thread_local! {
    /// No query here changes either side.
    static SIDES: (Engine, Sqlite) = (Engine::new(), Sqlite::new(PlanMode::Usual));
}

fn blob_literal(bytes: &[u8]) -> String {
    format!("x'{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

pub(crate) fn run(input: &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let path = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let path = format!("CAST({} AS TEXT)", blob_literal(path.as_bytes()));
    let blob = blob_literal(parts.next().unwrap_or_default());
    for document in [format!("CAST({blob} AS TEXT)"), blob] {
        let query =
            |calls: &str| format!("SELECT {calls}").replace("@D", &document).replace("@P", &path);
        SIDES.with(|sides| compare(sides, query));
    }
}

fn compare((engine, sqlite): &(Engine, Sqlite), query: impl Fn(&str) -> String) {
    let json = sqlite.run(&query(AS_JSON)).and_then(|rows| rows.ok()?.pop()?.pop());
    let is_well_formed = matches!(json, Some(Value::Text(text)) if str::from_utf8(&text).is_ok());
    for calls in [VERDICTS].into_iter().chain(CALLS) {
        let sql = query(calls);
        if let Some(actual) = engine.run(&sql)
            && (is_well_formed || calls == VERDICTS)
            && let Some(expected) = sqlite.run(&sql)
        {
            assert!(actual == expected, "{sql}\n  engine: {actual:?}\n  SQLite: {expected:?}");
        }
    }
}

/// JSONB survives only changes that keep its length.
pub(crate) fn mutate(mutator: &mut Mutator, input: &mut Vec<u8>) {
    if input.is_empty() || mutator.one_in(200) {
        *input = mutator.pick(&SAMPLES).to_vec();
    } else if mutator.one_in(2) {
        mutator.scratch(input);
    } else {
        mutator.reshape(input);
    }
}
