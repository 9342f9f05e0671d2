//! A second process: locks in both directions, and SIGKILL in mid-write.

use std::io::{BufRead, BufReader, Write, stderr, stdin};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use shakedown_engine::{ErrorCode, OpenOptions};

use super::*;

const ROLE: &str = "SHAKEDOWN_TEST_ROLE";
const DATABASE: &str = "SHAKEDOWN_TEST_DATABASE";
const LOCKED: &str = "database is locked";

/// This test program, started again to play a role. It answers on standard error.
struct Process {
    child: Child,
    answers: BufReader<ChildStderr>,
}

impl Process {
    fn start(role: &str, folder: &Folder) -> Self {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--ignored", "--exact", "storage::processes::second_process", "--nocapture"])
            .env(ROLE, role)
            .env(DATABASE, folder.database())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self { answers: BufReader::new(child.stderr.take().unwrap()), child }
    }

    fn answer(&mut self) -> Option<String> {
        (&mut self.answers).lines().next().map(|line| line.unwrap())
    }

    fn run(&mut self, sql: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{sql}").unwrap();
        self.answer().unwrap()
    }

    fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

#[test]
#[ignore = "not a test: the other tests here start it as their second process"]
fn second_process() {
    let (Ok(role), Some(path)) = (env::var(ROLE), env::var_os(DATABASE)) else { return };
    match role.as_str() {
        "sqlite" => serve_sqlite(path.as_ref()),
        "daemon" => write_without_standard_streams(path.as_ref()),
        "fork" => write_after_fork(path.as_ref()),
        synchronous => write_until_killed(path.as_ref(), synchronous),
    }
}

/// In one write, so that a kill leaves no half line.
fn say(line: impl std::fmt::Display) {
    stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

fn serve_sqlite(path: &Path) {
    let sqlite = rusqlite::Connection::open(path).unwrap();
    sqlite.busy_timeout(Duration::ZERO).unwrap();
    for sql in stdin().lines() {
        say(sqlite
            .execute_batch(&sql.unwrap())
            .map_or_else(|error| error.to_string(), |()| "ok".into()));
    }
}

/// Also leaves the folder, after opening the database by a relative path.
fn write_without_standard_streams(path: &Path) {
    env::set_current_dir(path.parent().unwrap()).unwrap();
    // SAFETY: nothing in this process owns these descriptors.
    unsafe { (libc::close(0), libc::close(1)) };
    let ours = connect(path.file_name().unwrap().as_ref()).unwrap();
    env::set_current_dir("/").unwrap();
    ours.execute_batch("UPDATE t SET x = 2").unwrap();
    // SAFETY: the bytes outlive the calls.
    let stray = [0, 1].map(|stream| unsafe { libc::write(stream, b"stray".as_ptr().cast(), 5) });
    say(format!("{stray:?}"));
    std::process::exit(0);
}

fn write_after_fork(path: &Path) {
    let ours = connect(path).unwrap();
    ours.execute_batch("UPDATE t SET x = 2; PRAGMA wal_checkpoint").unwrap();
    // SAFETY: the test harness's other thread only waits for this one.
    unsafe {
        if libc::fork() == 0 {
            say(ours.execute_batch("UPDATE t SET x = 9").unwrap_err());
            drop(ours);
            libc::_exit(0);
        }
        libc::wait(std::ptr::null_mut());
    }
    ours.execute_batch("UPDATE t SET x = x + 1").unwrap();
    say(Database::open(path).unwrap_err().message());
}

#[test]
fn no_file_takes_the_place_of_a_closed_stream_or_follows_the_working_folder() {
    let folder = table_in("WAL");
    let mut daemon = Process::start("daemon", &folder);
    assert_eq!(daemon.answer().unwrap(), "[-1, -1]");
    assert_eq!(open_waiting(&folder, false).ask("SELECT x FROM t"), "2");
}

#[test]
fn a_forked_child_neither_commits_nor_closes_for_its_parent() {
    let folder = table_in("WAL");
    let mut parent = Process::start("fork", &folder);
    assert!(parent.answer().unwrap().contains("before a fork"));
    assert_eq!(parent.answer().unwrap(), LOCKED);
    assert_eq!(open_waiting(&folder, false).ask("SELECT x FROM t"), "3");
}

/// Each commit replaces all five rows of `t` with rows that bear its number.
fn write_until_killed(path: &Path, synchronous: &str) {
    let ours = connect(path).unwrap();
    let settings = "PRAGMA cache_size = 4; PRAGMA wal_autocheckpoint = 40";
    ours.execute_batch(&format!("PRAGMA synchronous = {synchronous}; {settings}")).unwrap();
    let last: u64 = ours.ask("SELECT max(number) FROM t").parse().unwrap();
    for number in last + 1.. {
        let update = format!(
            "UPDATE t SET number = {number}, body = zeroblob({number} * rowid * 97 % 3000)"
        );
        ours.execute_batch(&update).unwrap();
        say(number);
    }
}

#[test]
fn no_acknowledged_commit_is_lost_to_sigkill() {
    let folder = Folder::new();
    let schema =
        "PRAGMA page_size = 1024; CREATE TABLE t(number, body); CREATE INDEX i ON t(number)";
    let rows = "INSERT INTO t(number) VALUES (0), (0), (0), (0), (0)";
    folder.ours().execute_batch(&format!("{schema}; {rows}")).unwrap();
    for round in 0..200 {
        let mut writer = Process::start(["FULL", "NORMAL"][round % 2], &folder);
        let first = writer.answer().unwrap();
        thread::sleep(Duration::from_micros(round as u64 * 613 % 4000));
        writer.kill();
        let last = std::iter::from_fn(|| writer.answer()).last().unwrap_or(first);
        let acknowledged: u64 = last.parse().unwrap_or_else(|_| panic!("the writer said: {last}"));
        let copy = folder.copy();
        for judge in [&open_waiting(&folder, false) as &dyn Ask, &copy.sqlite()] {
            judge.assert_sound();
            assert_eq!(judge.ask("SELECT count(*) = 5 AND min(number) = max(number) FROM t"), "1");
            let found: u64 = judge.ask("SELECT max(number) FROM t").parse().unwrap();
            assert!(
                [acknowledged, acknowledged + 1].contains(&found),
                "{found} after {acknowledged}"
            );
        }
    }
}

fn open_waiting(folder: &Folder, read_only: bool) -> Connection {
    let options = OpenOptions::new().read_only(read_only).busy_timeout(Duration::from_secs(30));
    options.open(folder.database()).unwrap().connect().unwrap()
}

fn is_busy(folder: &Folder, read_only: bool) -> bool {
    let outcome = OpenOptions::new().read_only(read_only).open(folder.database());
    outcome.is_err_and(|error| error.code() == ErrorCode::Busy && error.message() == LOCKED)
}

fn table_in(journal_mode: &str) -> Folder {
    let folder = Folder::new();
    let sql = format!(
        "PRAGMA journal_mode = {journal_mode}; CREATE TABLE t(x); INSERT INTO t VALUES (1)"
    );
    folder.sqlite().execute_batch(&sql).unwrap();
    folder
}

#[test]
fn others_are_locked_out_while_we_have_a_file_open_for_writing() {
    for journal_mode in ["DELETE", "WAL"] {
        let folder = table_in(journal_mode);
        let ours = folder.ours();
        let mut sqlite = Process::start("sqlite", &folder);
        assert_eq!(sqlite.run("SELECT * FROM t"), LOCKED);
        ours.execute_batch("UPDATE t SET x = 2").unwrap();
        assert!(is_busy(&folder, false) && is_busy(&folder, true));
        assert_eq!(sqlite.run("UPDATE t SET x = 3"), LOCKED);
        drop(ours);
        assert_eq!(sqlite.run("UPDATE t SET x = x * 10"), "ok");
        sqlite.kill();
        assert_eq!(open_waiting(&folder, false).ask("SELECT x FROM t"), "20");
    }
}

#[test]
fn we_respect_the_locks_of_sqlite() {
    for journal_mode in ["DELETE", "WAL"] {
        let folder = table_in(journal_mode);
        let mut sqlite = Process::start("sqlite", &folder);
        assert_eq!(sqlite.run("BEGIN; SELECT * FROM t"), "ok");
        assert!(is_busy(&folder, false) && !is_busy(&folder, true));
        assert_eq!(sqlite.run("COMMIT; BEGIN EXCLUSIVE; UPDATE t SET x = 2"), "ok");
        assert!(is_busy(&folder, false) && is_busy(&folder, true));
        thread::scope(|scope| {
            let waiting = scope.spawn(|| open_waiting(&folder, true).ask("SELECT x FROM t"));
            assert_eq!(sqlite.run("COMMIT"), "ok");
            assert_eq!(waiting.join().unwrap(), "2");
        });
    }
}

#[test]
fn read_only_opens_share_a_file_and_keep_writers_out() {
    for journal_mode in ["DELETE", "WAL"] {
        let folder = table_in(journal_mode);
        let readers = [open_waiting(&folder, true), open_waiting(&folder, true)];
        let mut sqlite = Process::start("sqlite", &folder);
        assert_eq!(sqlite.run("SELECT * FROM t"), "ok");
        readers.iter().for_each(|reader| assert_eq!(reader.ask("SELECT x FROM t"), "1"));
        assert_eq!(sqlite.run("UPDATE t SET x = 2"), LOCKED);
        assert!(is_busy(&folder, false));
    }
}

#[test]
fn a_read_only_open_notices_a_wal_writer_that_it_could_not_keep_out() {
    for ending in ["", "PRAGMA wal_checkpoint(TRUNCATE)"] {
        let folder = table_in("WAL");
        let reader = open_waiting(&folder, true);
        let mut sqlite = Process::start("sqlite", &folder);
        assert_eq!(sqlite.run(&format!("UPDATE t SET x = 2; {ending}")), "ok");
        assert_eq!(reader.execute_batch("SELECT x FROM t").unwrap_err().code(), ErrorCode::Busy);
        assert_eq!(open_waiting(&folder, true).ask("SELECT x FROM t"), "2");
    }
}
