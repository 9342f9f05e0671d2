//! What can't be tested is said, and never passes.

use std::process::{Command, Stdio};
use std::time::Duration;

use super::App;
use crate::program::{Sandbox, assert_says, number};

const TABLE: &str = "CREATE TABLE t(id INTEGER PRIMARY KEY, note)";
const INSERT: &str = "run('INSERT OR IGNORE INTO t VALUES (1, 0)')";

/// Whether any process has the word in its command line.
fn is_running(word: &str) -> bool {
    let lines = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|it| std::fs::read(it.ok()?.path().join("cmdline")).ok());
    lines.into_iter().any(|line| line.split(|&byte| byte == 0).any(|it| it == word.as_bytes()))
}

#[test]
fn a_program_that_leaves_nothing_to_judge_is_incomplete() {
    App::shell(TABLE, "echo text > note").is_incomplete(&[], "no_database");
    App::python(TABLE, "run('SELECT * FROM t')").is_incomplete(&[], "no_commit");
}

#[test]
fn a_write_through_a_mapping_is_incomplete() {
    let open = "import ctypes, mmap; file = open('map', 'w+b'); file.truncate(9)";
    App::python(TABLE, &format!("{open}; mmap.mmap(file.fileno(), 9)[0] = 1; {INSERT}"))
        .is_incomplete(&[], "shared_mapping");
    let hidden = "
        c = ctypes.CDLL(None); c.mmap.restype = ctypes.c_void_p
        at = ctypes.c_void_p(c.mmap(None, 9, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0))
        c.mprotect(at, 9, mmap.PROT_WRITE); ctypes.memset(at, 1, 9)";
    App::python(TABLE, &format!("{open}; {INSERT}{hidden}")).is_incomplete(&[], "unseen_change");
    App::python(TABLE, &format!("run('PRAGMA mmap_size = 1000000'); {INSERT}")).passes(&[]);
}

#[test]
fn a_program_that_fails_undisturbed_is_bad_input() {
    App::python(TABLE, "run('SELECT * FROM missing')")
        .is_refused(&[], &["exits with 1", "no such table: missing"]);
    App::new("", vec!["./missing"]).is_refused(&[], &["exits with 127", "missing"]);
    let damaged = App::python(TABLE, "");
    damaged.sandbox.execute(
        "app/app.db",
        "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET rootpage = 9",
    );
    damaged.is_refused(&[], &["app.db is damaged before the program has run"]);
}

#[test]
fn bad_options_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.refuses("run --dir missing -- true", "--dir missing");
    sandbox.refuses("run --ack ( -- true", "unclosed group");
    sandbox.refuses("run --target engine -- true", "--target isn't for `run`");
    sandbox.refuses("run --out . -- true", "own folder");
    sandbox.refuses("run", "PROGRAM");
}

#[test]
fn a_program_that_hangs_is_stopped_with_all_its_processes() {
    let app = App::shell("", "setsid sleep 7654.1 & trap '' TERM; sleep 7654.1");
    app.is_refused(&["--hang-after", "0.5"], &["hangs", "--hang-after"]);
    assert!(!is_running("7654.1"));
    app.is_incomplete(&["--time", "0.5"], "stopped");
    assert!(!is_running("7654.1"));
}

#[test]
fn a_next_run_that_hangs_is_a_failure() {
    let script = format!(
        "
        while os.path.exists('lock'): time.sleep(1)
        os.mkdir('lock'); {INSERT}; os.rmdir('lock')"
    );
    App::python(TABLE, &script).fails(
        &["--hang-after", "1.5", "--fail-fast"],
        "resume",
        &["the next run hangs"],
    );
}

#[test]
fn a_process_that_the_program_leaves_behind_is_ended() {
    App::python(TABLE, &format!("os.system('setsid sleep 7654.2 &'); {INSERT}"))
        .passes(&["--runs", "2"]);
    assert!(!is_running("7654.2"));
}

#[test]
fn an_interrupt_leaves_no_process_and_no_scratch_folder() {
    let app = App::shell("", "sleep 7654.3");
    app.sandbox.write("tmp/own", "");
    let mut child = app
        .command(&[])
        .env("TMPDIR", app.sandbox.path("tmp"))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !is_running("7654.3") {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(!is_running("7654.3"));
    assert_eq!(app.sandbox.list("tmp"), ["own"]);
}

/// A process can have only one tracer, so the inner one finds ptrace refused.
#[test]
fn a_machine_without_ptrace_gets_a_clear_error() {
    let app = App::new("", vec![env!("CARGO_BIN_EXE_shakedown"), "run", "--", "true"]);
    app.is_refused(&[], &["ptrace", "SYS_PTRACE"]);
}

#[test]
fn a_sample_is_said_to_be_one() {
    let app = App::python(
        TABLE,
        "for id in range(30): run('INSERT OR IGNORE INTO t VALUES (?, 0)', [id])",
    );
    let summary = app.passes(&["--runs", "4"]);
    assert_eq!(number(&summary["resumes"]["tried"]), 4);
    assert!(number(&summary["resumes"]["all"]) > 30);
    assert_says(&app.run(&["--runs", "4"], 0).stdout, &["from 4 of", "evenly spread"]);
}
