//! The `shakedown-sql` program, driven through its arguments and pipes.

mod capture;
mod events;
mod files;
mod following;
mod import;
mod replicas;

use super::pair::ask_sqlite;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

/// A folder to run the shell in.
struct Folder(TempDir);

#[derive(Debug, PartialEq)]
struct Run {
    out: String,
    errors: String,
    status: i32,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    fn start(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Child {
        self.write("input", input);
        let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown-sql"));
        command.args(arguments).current_dir(self.0.path());
        command.stdin(std::fs::File::open(self.0.path().join("input")).unwrap());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn run(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
        finish(self.start(arguments, input))
    }

    /// The output of a script that must succeed.
    #[track_caller]
    fn output(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> String {
        let run = self.run(arguments, input);
        assert_eq!((&*run.errors, run.status), ("", 0));
        run.out
    }

    /// Checks that the shell ends with status 1, and says `phrase`.
    #[track_caller]
    fn refuses(&self, arguments: &[&str], phrase: &str) {
        let run = self.run(arguments, "");
        assert!(run.status == 1 && run.errors.contains(phrase), "{arguments:?}: {run:?}");
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Has real SQLite open the file, run `sql`, and close it.
    fn sqlite(&self, name: &str, sql: &str) {
        rusqlite::Connection::open(self.path(name)).unwrap().execute_batch(sql).unwrap();
    }

    /// With the files that version 0.1.0's shell stored.
    fn of_first_release() -> Self {
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/0.1.0/shell");
        let folder = Self::new();
        for file in stored.read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
        }
        folder
    }
}

fn finish(child: Child) -> Run {
    let output = child.wait_with_output().unwrap();
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Run { out, errors, status: output.status.code().unwrap() }
}

/// The same text as other programs save it.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    vec![
        text.into(),
        text.trim_end().into(),
        marked.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ]
}

#[test]
fn scripts_print_what_sqlite3_prints() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shell");
    let mut scripts: Vec<_> =
        cases.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    scripts.retain(|path| path.extension().is_some_and(|extension| extension == "sql"));
    assert!(!scripts.is_empty());
    for script in scripts {
        let expected = std::fs::read_to_string(script.with_extension("out")).unwrap();
        let run = Folder::new().run(&["test.db"], std::fs::read(&script).unwrap());
        assert_eq!(run.out, expected, "{}\n{}", script.display(), run.errors);
    }
}

#[test]
fn a_script_goes_on_after_errors_and_exits_with_1() {
    let script = "CREATE TABLE t(a UNIQUE);\n\nSELECT *\nFROM u;\nINSERT INTO t VALUES (1), (1);\n.nope\nSELECT 1, NULL, 'x'";
    let errors = "Parse error near line 3: no such table: u\n\
        Runtime error near line 5: UNIQUE constraint failed: t.a (19)\n\
        Error near line 6: unknown command \".nope\": enter .help for a list\n";
    let folder = Folder::new();
    assert_eq!(
        folder.run(&[], script),
        Run { out: "1||x\n".into(), errors: errors.into(), status: 1 }
    );
    let bailed = folder.run(&["-bail"], script);
    assert_eq!((&*bailed.out, bailed.errors.lines().count(), bailed.status), ("", 1, 1));
    assert_eq!(folder.run(&[], "SELECT x;\n.quit\nSELECT 1;").status, 1);
}

#[test]
fn arguments() {
    let folder = Folder::new();
    folder.output(&["a.db", "CREATE TABLE t(a, b)", "INSERT INTO t VALUES (1, 'x y')"], "");
    assert_eq!(
        folder.output(&["-csv", "-header", "a.db", "SELECT * FROM t"], ""),
        "a,b\n1,\"x y\"\n"
    );
    let refused = folder.run(&["--readonly", "a.db", "DELETE FROM t", "SELECT 1"], "");
    assert!(
        refused.errors.contains("readonly") && refused.out.is_empty() && refused.status == 1,
        "{refused:?}"
    );
    assert!(folder.output(&["-version"], "").contains(env!("CARGO_PKG_VERSION")));
    assert!(
        folder
            .run(&["--error-log", "missing/log"], "")
            .errors
            .contains("cannot open \"missing/log\"")
    );
    folder.write("text.db", "no database\n".repeat(100));
    assert!(folder.run(&["text.db", ".tables"], "").errors.contains("file is not a database"));
    assert_eq!(folder.run(&["--nope"], "").status, 2);
}

#[test]
fn a_value_is_never_taken_for_an_option() {
    let arguments = ["-separator", "-csv", "-headers", "--", "-json", "SELECT 1 a, 2 b"];
    assert_eq!(Folder::new().output(&arguments, ""), "a-csvb\n1-csv2\n");
}

#[test]
fn help_has_examples_that_run_and_colour_only_if_it_is_wanted() {
    let help = |no_color: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown-sql"));
        command.arg("--help").env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    assert!(help("").contains('\x1b') && !help("1").contains('\x1b'));

    let folder = Folder::new();
    folder.write(
        "script.sql",
        "PRAGMA binlog = on; PRAGMA unstable_capture_data_changes_conn('full'); CREATE TABLE t(a);",
    );
    folder.write("prices.csv", "item,cents\nbolt,5\n");
    let help = help("1");
    let examples: Vec<_> =
        help.lines().filter_map(|line| line.strip_prefix("  shakedown-sql ")).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (arguments, _purpose) = example.split_once("   ").unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", &format!("\"$0\" {arguments}"), env!("CARGO_BIN_EXE_shakedown-sql")]);
        let output = command.current_dir(folder.0.path()).output().unwrap();
        assert!(output.status.success(), "{example}: {output:?}");
    }
}

#[test]
fn completions_know_the_options() {
    for command_shell in ["bash", "zsh", "fish"] {
        assert!(Folder::new().output(&["--completions", command_shell], "").contains("error-log"));
    }
}

#[test]
fn connections_share_the_database() {
    let script = "CREATE TABLE t(a);\nBEGIN; INSERT INTO t VALUES (1);\n.connection 3\nSELECT count(*) FROM t;\n\
        .connection 0\nCOMMIT;\n.connection 3\nSELECT count(*) FROM t;\n.connection\n";
    for arguments in [&[][..], &["a.db"]] {
        assert_eq!(Folder::new().output(arguments, script), "0\n1\n       0\nACTIVE 3\n");
    }
}

#[test]
fn encodings_and_line_endings_change_nothing() {
    let folder = Folder::new();
    for script in encodings(".mode quote\nSELECT 'é\n.;', 1; -- done\n.print end\n") {
        folder.write("script.sql", &script);
        assert_eq!(folder.output(&[], &script), "'é\n.;',1\nend\n");
        assert_eq!(folder.output(&[], ".read script.sql"), "'é\n.;',1\nend\n");
    }
    for csv in encodings("id,name,name\n1,\"é, \"\"x\"\"\",\n2,b,c\n") {
        folder.write("rows.csv", csv);
        let rows = folder.output(&["-header"], ".import rows.csv t\nSELECT * FROM t;");
        assert_eq!(rows, "id|name_2|name_3\n1|é, \"x\"|\n2|b|c\n");
    }
}

#[test]
fn bad_input_is_named() {
    let folder = Folder::new();
    for (csv, problem) in [
        (&b"a,b\n1,2\n3,\"4\n5,6\n"[..], "rows.csv:3: a quote is never closed"),
        (b"a,b\n1,2\n3,\xe9\n", "rows.csv:3: not UTF-8"),
        (b"a\0,\0b\0", "rows.csv:1: NUL byte"),
        (b"a;b\n1;2\n", "rows.csv:1: the header is one column with ';' in it"),
        (b"", "rows.csv: empty file"),
    ] {
        folder.write("rows.csv", csv);
        let run = folder.run(&[], ".import rows.csv t\n.tables");
        assert!(run.errors.contains(problem) && run.out.is_empty() && run.status == 1, "{run:?}");
    }
    folder.write("rows.csv", "a,b\n1\n1,2\n2,3,4\n");
    let run = folder.run(
        &[],
        "CREATE TABLE t(a int UNIQUE, b);\n.import --skip 1 rows.csv t\nSELECT * FROM t;",
    );
    assert_eq!((&*run.out, run.errors.lines().count(), run.status), ("1|\n2|3\n", 3, 1));

    let run = folder.run(&[], b"SELECT hex('\xe9''') /* \xe9 */;\nSELECT \xe9;\n");
    assert_eq!((&*run.out, run.errors.matches("not UTF-8").count()), ("E927\n", 2));
    assert!(folder.run(&[], "-- note\rSELECT 1;\r").errors.contains("bare CR"));
    folder.write("loop.sql", ".read loop.sql");
    assert!(folder.run(&[], ".read loop.sql").errors.contains("nest at most 25 deep"));
}

#[test]
fn a_doubtful_header_is_imported_with_a_warning() {
    let folder = Folder::new();
    for (csv, rows, warning) in [
        ("Prices,\na,b\n", "a|b\n", "rows.csv:1: warning: column 2 has no name"),
        ("a,b\n,\n,\n", "|\n|\n", "rows.csv:2: warning: a row of nothing but separators"),
        ("a, b\n  \n1, 2\n", "1| 2\n", "rows.csv:1: warning: spaces are kept"),
    ] {
        folder.write("rows.csv", csv);
        let run = folder.run(&[], ".import rows.csv t\nSELECT * FROM t;");
        assert_eq!((&*run.out, run.errors.lines().count(), run.status), (rows, 1, 0));
        assert!(run.errors.starts_with(warning), "{run:?}");
    }
}

#[test]
fn a_dump_loads_into_sqlite_and_the_engine() {
    let folder = Folder::new();
    let original = rusqlite::Connection::open(folder.0.path().join("a.db")).unwrap();
    let setup = "CREATE TABLE \"order\"(id INTEGER PRIMARY KEY AUTOINCREMENT, x);
        INSERT INTO \"order\"(x) VALUES (NULL), (-9223372036854775808), (0.1 + 0.2), (1.0), (-9e999), (x'00ff'),
            ('it''s'), ('a' || char(13, 10) || '.b'), ('\\n' || char(10)), (char(97, 0, 98)), (CAST(x'ff' AS TEXT)), (0);
        DELETE FROM \"order\" WHERE id = 12;
        CREATE VIEW v AS SELECT * FROM \"order\" -- comment\n;
        CREATE TRIGGER wipe AFTER INSERT ON \"order\" BEGIN DELETE FROM \"order\"; END;";
    original.execute_batch(setup).unwrap();
    let dump = folder.output(&["--readonly", "a.db", ".dump"], "");
    let copy = rusqlite::Connection::open_in_memory().unwrap();
    copy.execute_batch(&dump).unwrap();
    for sql in
        ["SELECT * FROM v", "SELECT * FROM sqlite_sequence", "SELECT name, sql FROM sqlite_schema"]
    {
        assert_eq!(ask_sqlite(&copy, sql, &[]).unwrap(), ask_sqlite(&original, sql, &[]).unwrap());
    }
    assert_eq!(folder.output(&[], format!("{dump}.dump")), dump);
}

const ENDLESS: &str =
    "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;\n.print after";

#[test]
fn a_closed_pipe_ends_the_shell_quietly() {
    let folder = Folder::new();
    let mut child = folder.start(&[], ENDLESS);
    drop(child.stdout.take());
    assert_eq!(finish(child), Run { out: String::new(), errors: String::new(), status: 141 });
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_ends_the_shell() {
    for command in ["SELECT 1;", ".dump", ".replicate -"] {
        let script = format!("PRAGMA binlog = on;\n.once /dev/full\n{command}\nSELECT 2;");
        let run = Folder::new().run(&[], script);
        assert_eq!((&*run.out, run.errors.lines().count(), run.status), ("", 1, 1), "{run:?}");
        assert!(run.errors.contains("No space left"));
    }
}

#[test]
#[cfg(unix)]
fn ctrl_c_interrupts_a_query_and_ends_a_script() {
    let folder = Folder::new();
    let mut child = folder.start(&[], ENDLESS);
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    let run = finish(child);
    assert_eq!((&*run.errors, run.status), ("Runtime error near line 1: interrupted (9)\n", 130));
    assert!(!run.out.contains("after"));
}

#[test]
fn each_answer_is_written_before_more_input_is_read() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown-sql"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"SELECT 7;\n").unwrap();
    let answer = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!((&*answer, finish(child).status), ("7", 0));
}

#[test]
fn a_named_change_log_is_printed_and_rebuilt_from() {
    let folder = Folder::new();
    let script = "PRAGMA unstable_capture_data_changes_conn('full,my log');
        CREATE TABLE a(x); CREATE TABLE b(k PRIMARY KEY) WITHOUT ROWID;
        BEGIN; INSERT INTO a VALUES (1); INSERT INTO b VALUES (x'0a'), ('\"'); COMMIT;\n.cdc 2";
    let printed = folder.output(&["app.db"], script);
    let summary = |line| {
        let event: serde_json::Value = serde_json::from_str(line).unwrap();
        format!("{} {}", event["source"]["key"], event["transaction"]["data_collection_order"])
    };
    let events: Vec<_> = printed.lines().map(summary).collect();
    assert_eq!(events, ["1 1", r#""Cg==" 1"#, r#""\"" 2"#]);
    assert_eq!(folder.output(&["app.db"], ".cdc --log 'my log' 2"), printed);

    let refusal = |command| folder.run(&["app.db"], command).errors;
    assert!(refusal(".rebuild new.db").contains("no such change log: turso_cdc"));
    assert!(refusal(".rebuild --log 'my log' app.db").contains("a file of the open database"));
    assert_eq!(refusal(".rebuild --log 'my log' new.db"), "");
    assert!(refusal(".rebuild --log 'my log' new.db").contains("cannot create \"new.db\""));
    assert_eq!(folder.output(&["new.db"], "SELECT count(*) FROM b"), "2\n");
}

#[test]
fn replicate_refuses_what_is_no_replica_and_leaves_it_alone() {
    let folder = Folder::new();
    let refusal = |command: &str| {
        let run = folder.run(&["app.db", command], "");
        assert_eq!((&*run.out, run.status), ("", 1));
        run.errors
    };
    assert!(refusal(".replicate new.db").contains("PRAGMA binlog = on"));
    folder.output(&["app.db", "PRAGMA binlog = on; CREATE TABLE t(a)"], "");
    folder.output(&["other.db", "CREATE TABLE precious(a)"], "");
    folder.write("notes.txt", "some text");
    for (command, phrase) in [
        (".replicate", "usage"),
        (".replicate --verify", "usage"),
        (".replicate --verify new.db", "cannot open"),
        (".replicate app.db", "locked"),
        (".replicate --resync other.db", "not a replica"),
        (".replicate notes.txt", "not a database"),
        (".replicate --from notes.txt", "not a replication stream"),
        (".replicate --after 9 -", "the source ends at 1"),
    ] {
        let errors = refusal(command);
        assert!(errors.contains(phrase), "{command}: {errors}");
    }
    assert!(!folder.0.path().join("new.db").exists());
    assert_eq!(folder.output(&["other.db", ".tables"], ""), "precious\n");
}
