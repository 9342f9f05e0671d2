//! A second process: locks in both directions, and SIGKILL in mid-write.

use std::io::{BufRead, BufReader, Write, stderr, stdin};
use std::os::unix::fs::FileExt;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::{env, thread};

use shakedown_engine::OpenOptions;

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
        let sql = sql.unwrap();
        let answer = match sql.starts_with("SELECT") {
            true => sqlite.query_row(&sql, (), |row| row.get::<_, i64>(0)).map(|it| it.to_string()),
            false => sqlite.execute_batch(&sql).map(|()| "ok".into()),
        };
        say(answer.unwrap_or_else(|error| error.to_string()));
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
    ours.execute_batch("UPDATE t SET x = 2; PRAGMA wal_checkpoint; BEGIN IMMEDIATE").unwrap();
    // SAFETY: the test harness's other thread only waits for this one.
    unsafe {
        if libc::fork() == 0 {
            say(ours.execute_batch("UPDATE t SET x = 9; COMMIT").unwrap_err());
            drop(ours);
            libc::_exit(0);
        }
        libc::wait(std::ptr::null_mut());
    }
    let rival = connect(path).unwrap().execute_batch("BEGIN IMMEDIATE").unwrap_err();
    ours.execute_batch("UPDATE t SET x = x + 1; COMMIT").unwrap();
    say(rival.message());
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

#[test]
fn each_sees_the_others_rows_and_schema_in_every_mode() {
    for journal_mode in ["DELETE", "TRUNCATE", "PERSIST", "WAL"] {
        let folder = table_in(journal_mode);
        let (ours, mut sqlite) = (folder.ours(), Process::start("sqlite", &folder));
        let setting = format!("PRAGMA journal_mode = {journal_mode}; PRAGMA synchronous = OFF");
        ours.execute_batch(&setting).unwrap();
        assert_eq!(sqlite.run(&setting), "ok");
        for round in 0..30 {
            let work = |name: &str| {
                let mode = ["PASSIVE", "RESTART", "TRUNCATE", "FULL"][round % 4];
                let checkpoint = format!("; PRAGMA wal_checkpoint({mode})");
                let end = if (round + name.len()).is_multiple_of(3) { &checkpoint } else { "" };
                format!(
                    "CREATE TABLE {name}{round} AS SELECT x FROM t; UPDATE t SET x = x + 1{end}"
                )
            };
            let total = |name: &str| format!("SELECT t.x + u.x FROM t, {name}{round} AS u");
            ours.execute_batch(&work("ours")).unwrap();
            assert_eq!(sqlite.run(&total("ours")), (4 * round + 3).to_string());
            assert_eq!(sqlite.run(&work("theirs")), "ok");
            assert_eq!(ours.ask(&total("theirs")), (4 * round + 5).to_string());
        }
        ours.assert_sound();
        assert_eq!(sqlite.run("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), "1");
    }
}

#[test]
fn a_log_of_several_regions_is_shared_and_recovered_by_either() {
    let folder = Folder::new();
    let settings = "PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = OFF";
    let ours = folder.ours();
    ours.execute_batch(&format!("PRAGMA page_size = 512; {settings}; CREATE TABLE t(x, y)"))
        .unwrap();
    let mut sqlite = Process::start("sqlite", &folder);
    assert_eq!(sqlite.run(settings), "ok");
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) \
                INSERT INTO t SELECT i, zeroblob(400) FROM n";
    let (sum, each) = ("SELECT sum(x) FROM t", 5000 * 5001 / 2);
    ours.execute_batch(fill).unwrap();
    assert_eq!(sqlite.run(sum), each.to_string());
    assert_eq!(sqlite.run(fill), "ok");
    // What SQLite spills and takes back leaves entries past the end.
    assert_eq!(sqlite.run(&format!("PRAGMA cache_size = 5; BEGIN; {fill}")), "ok");
    sqlite.kill();
    ours.execute_batch("UPDATE t SET x = 2 * x").unwrap();
    let mut sqlite = Process::start("sqlite", &folder);
    let index = fs::File::options().write(true).open(folder.file("test.db-shm")).unwrap();
    for engine_recovers in [true, false] {
        assert_eq!(sqlite.run(sum), (4 * each).to_string());
        index.write_all_at(&[0xff; 8], 48).unwrap();
        if !engine_recovers {
            assert_eq!(sqlite.run(sum), (4 * each).to_string());
        }
        assert_eq!(ours.ask(sum), (4 * each).to_string());
        assert_eq!(sqlite.run("PRAGMA shrink_memory"), "ok");
    }
}

#[test]
fn writers_exclude_each_other_and_commits_wait_for_readers_outside_wal_mode() {
    for journal_mode in ["DELETE", "WAL"] {
        let folder = table_in(journal_mode);
        let (ours, mut sqlite) = (folder.ours(), Process::start("sqlite", &folder));
        ours.execute_batch("BEGIN; UPDATE t SET x = 2").unwrap();
        assert_eq!(sqlite.run("UPDATE t SET x = 9"), LOCKED);
        assert_eq!(sqlite.run("BEGIN; PRAGMA schema_version"), "ok");
        if journal_mode == "DELETE" {
            assert_busy(&ours, "COMMIT");
            assert_eq!(Process::start("sqlite", &folder).run("SELECT x FROM t"), LOCKED);
        } else {
            ours.execute_batch("COMMIT; BEGIN").unwrap();
        }
        assert_eq!(sqlite.run("SELECT x FROM t"), "1");
        assert_eq!(sqlite.run("COMMIT"), "ok");
        ours.execute_batch("COMMIT").unwrap();

        assert_eq!(sqlite.run("BEGIN; UPDATE t SET x = x + 1"), "ok");
        assert_busy(&ours, "UPDATE t SET x = 9");
        ours.execute_batch("BEGIN; SELECT * FROM t").unwrap();
        assert_eq!(sqlite.run("COMMIT"), if journal_mode == "WAL" { "ok" } else { LOCKED });
        assert_eq!(ours.ask("SELECT x FROM t"), "2");
        assert_busy(&ours, "UPDATE t SET x = 9");
        ours.execute_batch("COMMIT").unwrap();
        sqlite.run("COMMIT");
        assert_eq!(ours.ask("SELECT x FROM t"), "3");
    }
}

#[test]
fn an_open_doesnt_wait_for_a_lock_and_its_first_statement_does() {
    let folder = table_in("DELETE");
    let mut sqlite = Process::start("sqlite", &folder);
    assert_eq!(sqlite.run("BEGIN EXCLUSIVE; UPDATE t SET x = 2"), "ok");
    assert_busy(&folder.ours(), "SELECT x FROM t");
    let waiting = open_waiting(&folder, true);
    thread::scope(|scope| {
        let waiting = scope.spawn(move || waiting.ask("SELECT x FROM t"));
        assert_eq!(sqlite.run("COMMIT"), "ok");
        assert_eq!(waiting.join().unwrap(), "2");
    });
}

#[test]
fn checkpoints_respect_the_others_readers() {
    let folder = table_in("WAL");
    let (ours, mut sqlite) = (folder.ours(), Process::start("sqlite", &folder));
    ours.execute_batch("CREATE TABLE u AS SELECT 1 AS y").unwrap();
    assert_eq!(sqlite.run("BEGIN; PRAGMA schema_version"), "ok");
    ours.execute_batch("UPDATE t SET x = 2").unwrap();
    assert_eq!(ours.ask("PRAGMA wal_checkpoint(TRUNCATE)"), "1");
    assert_eq!(sqlite.run("SELECT x FROM t"), "1");
    assert_eq!(sqlite.run("COMMIT"), "ok");

    ours.execute_batch("PRAGMA shrink_memory; BEGIN; PRAGMA schema_version").unwrap();
    assert_eq!(sqlite.run("UPDATE u SET y = 2; PRAGMA wal_checkpoint(TRUNCATE)"), "ok");
    assert_eq!(ours.ask("SELECT y FROM u"), "1");
}

#[test]
fn a_survivor_undoes_the_commit_of_a_killed_writer() {
    let folder = table_in("DELETE");
    let (ours, reader) = (folder.ours(), open_waiting(&folder, true));
    ours.execute_batch("INSERT INTO t SELECT zeroblob(300000)").unwrap();
    let mut sqlite = Process::start("sqlite", &folder);
    let spill = "PRAGMA cache_size = 5; BEGIN; UPDATE t SET x = randomblob(400000)";
    assert_eq!(sqlite.run(spill), "ok");
    sqlite.kill();
    for survivor in [&reader, &reader, &ours, &reader] {
        survivor.execute_batch("PRAGMA shrink_memory").unwrap();
        assert_eq!(survivor.ask("SELECT sum(length(x)) FROM t"), "300001");
        survivor.assert_sound();
    }
    assert!(!folder.file("test.db-journal").exists());
}
