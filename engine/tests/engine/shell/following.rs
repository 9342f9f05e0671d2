//! Followers, and the shell's other ways to share a file, as processes beside the test's own
//! connections.

use super::capture::capture;
use super::events::{fields, parse};
use super::{Folder, Run, finish};
use crate::content::{content, values};
use serde_json::{Value, json};
use shakedown_engine::{Connection, OpenOptions};
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const JOURNAL_MODES: [&str; 2] = ["wal", "delete"];

/// What never happens fails after this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A shell that is killed if the test ends first.
struct Running(Option<Child>);

impl Running {
    fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    fn signal(mut self, name: &str) -> Self {
        let kill = format!("kill -{name} {}", self.child().id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self
    }

    fn is_running(&mut self) -> bool {
        self.child().try_wait().unwrap().is_none()
    }

    /// Nothing reads its output meanwhile.
    #[track_caller]
    fn end(mut self) -> Run {
        eventually(|| !self.is_running());
        finish(self.0.take().unwrap())
    }

    /// Ends it with SIGTERM, which must be the first thing to have disturbed it.
    #[track_caller]
    fn stop(self) -> String {
        let run = self.signal("TERM").end();
        assert_eq!((&*run.errors, run.status), ("", 0));
        run.out
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

#[track_caller]
fn eventually(mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Folder {
    fn beside(&self, arguments: &[&str]) -> Running {
        Running(Some(self.start(arguments, "")))
    }

    fn connect(&self, name: &str, script: &str) -> Connection {
        let database = OpenOptions::new().busy_timeout(PATIENCE).open(self.path(name)).unwrap();
        let connection = database.connect().unwrap();
        connection.execute_batch(script).unwrap();
        connection
    }

    /// The application, with both logs on and the table `t`.
    fn application(&self, journal_mode: &str) -> Connection {
        let logs = format!("PRAGMA binlog = on; {}", capture("full"));
        self.connect(
            "a.db",
            &format!("PRAGMA journal_mode = {journal_mode}; {logs}; CREATE TABLE t(a)"),
        )
    }

    /// The whole lines of a file of events, which may be missing.
    fn events_so_far(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.path("events")).unwrap_or_default();
        parse(text.rsplit_once('\n').unwrap_or_default().0)
    }

    /// Waits until SQLite reads the application's position in the replica `b.db`.
    #[track_caller]
    fn await_replica(&self, application: &Connection) {
        let newest: i64 =
            application.query_row("PRAGMA binlog_status", [], |row| row.get(1)).unwrap();
        eventually(|| self.replica_position() == Some(newest));
    }

    fn replica_position(&self) -> Option<i64> {
        let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE;
        let replica = rusqlite::Connection::open_with_flags(self.path("b.db"), flags).ok()?;
        replica.query_row("SELECT number FROM sqlite_replica", [], |row| row.get(0)).ok()
    }
}

#[test]
fn followers_wait_for_their_logs_and_then_get_each_commit() {
    for mode in JOURNAL_MODES {
        let folder = Folder::new();
        let application =
            folder.connect("a.db", &format!("PRAGMA journal_mode = {mode}; CREATE TABLE t(a)"));
        let consumer = folder.beside(&["--readonly", "a.db", ".output events", ".cdc --follow"]);
        let replicator = folder.beside(&["a.db", ".replicate --follow b.db"]);
        eventually(|| folder.path("events").exists());
        application.execute_batch(&format!("PRAGMA binlog = on; {}", capture("after"))).unwrap();
        for count in 1..=3 {
            application.execute("INSERT INTO t VALUES (?)", [count]).unwrap();
            eventually(|| folder.events_so_far().len() == count);
            folder.await_replica(&application);
        }
        assert_eq!(fields(&folder.events_so_far(), "/after/a"), json!([1, 2, 3]));
        assert_eq!(content(&folder.connect("b.db", "")), content(&application));
        let quiet = Run { out: String::new(), errors: String::new(), status: 130 };
        assert_eq!(consumer.signal("INT").end(), quiet);
        replicator.stop();
    }
}

#[test]
fn an_idle_follower_ends_when_its_reader_leaves() {
    let folder = Folder::new();
    let _application = folder.application("wal");
    for command in [".cdc --follow", ".replicate --follow --after 2 -"] {
        let mut follower = folder.beside(&["a.db", command]);
        drop(follower.child().stdout.take());
        assert_eq!(follower.end(), Run { out: String::new(), errors: String::new(), status: 141 });
    }
}

#[test]
fn a_stalled_reader_holds_up_neither_writers_nor_checkpoints_nor_a_signal() {
    for mode in JOURNAL_MODES {
        let folder = Folder::new();
        let application = folder.application(mode);
        let rows = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
            INSERT INTO t SELECT hex(randomblob(100)) FROM n";
        application.execute_batch(rows).unwrap();
        let followers =
            [".cdc --follow", ".cdc --follow --snapshot", ".replicate --follow -"].map(|command| {
                let mut follower = folder.beside(&["a.db", command]);
                follower.child().stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
                follower
            });
        application.execute_batch("PRAGMA busy_timeout = 0; DELETE FROM t").unwrap();
        assert_eq!(values(&application, "PRAGMA wal_checkpoint(TRUNCATE)")[0], 0.into());
        let [changes, snapshot, _] =
            followers.map(|follower| follower.signal("TERM")).map(Running::end);
        for Run { out, errors, status } in [changes, snapshot] {
            assert_eq!((&*errors, status), ("", 0));
            assert!((1..5000).contains(&parse(&format!("{{{out}")).len()) && out.ends_with('\n'));
        }
    }
}

#[test]
fn a_file_has_each_change_once_however_often_its_follower_is_killed() {
    for mode in JOURNAL_MODES {
        let folder = Folder::new();
        let application = folder.application(mode);
        application.execute_batch("INSERT INTO t VALUES (0), (0), (0)").unwrap();
        let command = ["a.db", ".cdc --follow --snapshot --append events"];
        let position = || folder.events_so_far().last().map(|event| event["source"]["lsn"].clone());
        for round in 0..20 {
            let _killed = folder.beside(&command);
            for _ in 0..round {
                application.execute_batch("UPDATE t SET a = a + 1").unwrap();
            }
            if round % 5 == 4 {
                eventually(|| position().is_some());
                let purge =
                    format!("DELETE FROM turso_cdc WHERE operation_id <= {}", position().unwrap());
                application.execute_batch(&purge).unwrap();
            }
        }
        let follower = folder.beside(&command);
        application.execute_batch("UPDATE t SET a = a + 1").unwrap();
        eventually(|| position() == Some(json!(4 + 3 * 191)));
        folder.refuses(&command, "another process is appending");
        follower.stop();
        let events = folder.events_so_far();
        let first = events[0]["after"]["a"].as_i64().unwrap();
        assert_eq!(
            fields(&events, "/after/a"),
            (first..=191).flat_map(|a| [a; 3]).collect::<Value>()
        );
    }
}

#[test]
fn two_followers_that_are_killed_in_turn_keep_one_replica_right() {
    for mode in JOURNAL_MODES {
        let folder = Folder::new();
        let application = folder.application(mode);
        let start = || folder.beside(&["a.db", ".replicate --follow b.db"]);
        let mut followers = [start(), start()];
        for round in 0..30 {
            for _ in 0..5 {
                application
                    .execute_batch("INSERT INTO t VALUES (random()); UPDATE t SET a = a / 2")
                    .unwrap();
            }
            if let Some(position) = folder.replica_position() {
                application.execute_batch(&format!("PRAGMA binlog_purge = {position}")).unwrap();
            }
            let follower = &mut followers[round % 2];
            if !follower.is_running() {
                panic!("{:?}", finish(follower.0.take().unwrap()));
            }
            *follower = start();
        }
        folder.await_replica(&application);
        assert_eq!(content(&folder.connect("b.db", "")), content(&application));
        assert!(followers.iter_mut().all(Running::is_running));
    }
}

#[test]
fn a_followed_stream_is_applied_as_it_comes() {
    let folder = Folder::new();
    let application = folder.application("wal");
    let mut sender = folder.beside(&["--readonly", "a.db", ".replicate --follow -"]);
    let mut receiver = Command::new(env!("CARGO_BIN_EXE_shakedown-sql"));
    receiver.args(["-cmd", ".timeout 60000"]).arg(folder.path("b.db")).arg(".replicate --from -");
    receiver.stdin(sender.child().stdout.take().unwrap()).stderr(Stdio::piped());
    let receiver = Running(Some(receiver.spawn().unwrap()));
    for _ in 0..3 {
        application.execute_batch("INSERT INTO t VALUES (random())").unwrap();
        folder.await_replica(&application);
    }
    sender.stop();
    assert_eq!(receiver.end(), Run { out: String::new(), errors: String::new(), status: 0 });
    assert_eq!(content(&folder.connect("b.db", "")), content(&application));
}

#[test]
fn a_follower_stops_at_what_it_cannot_follow() {
    type Event = fn(&Folder, &Connection);
    let events: [(Event, &str); 5] = [
        (|folder, _| folder.sqlite("a.db", "INSERT INTO t VALUES (1)"), "has diverged"),
        (
            |folder, _| {
                // The replica is sent a check, which it passes.
                folder.sqlite("a.db", "BEGIN; INSERT INTO t VALUES (1); DELETE FROM t; COMMIT");
                std::thread::sleep(Duration::from_millis(100));
                folder.sqlite("a.db", "INSERT INTO t VALUES (1)");
            },
            "has diverged",
        ),
        (|_, application| application.execute_batch("PRAGMA binlog = off").unwrap(), "log is off"),
        (|folder, _| std::fs::rename(folder.path("a.db"), folder.path("c.db")).unwrap(), "moved"),
        (
            |folder, application| {
                folder.sqlite("b.db", "INSERT INTO t VALUES (1)");
                application.execute_batch("INSERT INTO t VALUES (2)").unwrap();
            },
            "has diverged",
        ),
    ];
    for (event, phrase) in events {
        for options in [&[][..], &["--readonly"]] {
            let folder = Folder::new();
            let application = folder.application("wal");
            let follower =
                folder.beside(&[options, &["a.db", ".replicate --follow b.db"]].concat());
            folder.await_replica(&application);
            event(&folder, &application);
            let run = follower.end();
            assert!(run.status == 1 && run.errors.contains(phrase), "{phrase}: {run:?}");
        }
    }
}

#[test]
fn a_lock_is_waited_for_after_a_timeout_and_by_any_follower() {
    for mode in JOURNAL_MODES {
        let folder = Folder::new();
        folder.application(mode).execute_batch("INSERT INTO t VALUES (7)").unwrap();
        let holder = rusqlite::Connection::open(folder.path("a.db")).unwrap();
        holder.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").unwrap();
        let mut waiting = [
            folder.beside(&["-cmd", ".timeout 60000", "a.db", "SELECT a FROM t"]),
            folder.beside(&["a.db", ".timeout 60000", ".replicate c.db"]),
            folder.beside(&["a.db", ".cdc --follow --append events"]),
            folder.beside(&["a.db", ".replicate --follow b.db"]),
        ];
        folder.refuses(&["a.db", "SELECT a FROM t"], "database is locked");
        folder.refuses(&["-cmd", ".timeout 300", "a.db", "SELECT a FROM t"], "database is locked");
        assert!(waiting.iter_mut().all(Running::is_running));
        drop(holder);
        let [query, copy, consumer, replicator] = waiting;
        assert_eq!((&*query.end().out, copy.end().status), ("7\n", 0));
        eventually(|| folder.events_so_far().len() == 1);
        folder.await_replica(&folder.connect("a.db", ""));
        consumer.stop();
        replicator.stop();
    }
}

#[test]
fn writers_in_several_processes_keep_one_pair_of_logs() {
    for mode in JOURNAL_MODES {
        let folder = Folder::new();
        let application = folder.application(mode);
        let follower = folder.beside(&["a.db", ".replicate --follow b.db"]);
        let mut insert = application.prepare("INSERT INTO t(a) VALUES (random())").unwrap();
        for round in 0..5 {
            insert.execute([]).unwrap();
            let script =
                format!("ALTER TABLE t ADD c{round}; INSERT INTO t(c{round}) VALUES (1), (2)");
            folder.output(&["a.db", ".timeout 60000", &capture("full"), &script], "");
            insert.execute([]).unwrap();
            folder.sqlite("a.db", "SELECT count(*) FROM t; PRAGMA wal_checkpoint");
        }
        folder.await_replica(&application);
        follower.stop();
        folder.output(&["a.db", ".replicate --verify b.db", ".rebuild c.db"], "");
        let events = parse(&folder.output(&["a.db", ".cdc --events all"], ""));
        assert_eq!(fields(&events, "/source/lsn"), (1..=26).collect::<Value>());
        // Had the seal been broken, the log would have a transaction more.
        assert_eq!(folder.replica_position(), Some(2 + 5 * 4));
    }
}

#[test]
fn a_backup_has_what_another_process_has_committed() {
    for mode in JOURNAL_MODES {
        let folder = Folder::new();
        let application = folder.application(mode);
        application
            .execute_batch("INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2)")
            .unwrap();
        folder.output(&["--readonly", "a.db", ".backup b.db"], "");
        assert_eq!(folder.output(&["b.db", "SELECT a FROM t"], ""), "1\n");
        application.execute_batch("COMMIT").unwrap();
        folder.output(&["a.db", ".backup main b.db"], "");
        assert_eq!(content(&folder.connect("b.db", "")), content(&application));

        folder.write("notes", "no database");
        for (arguments, phrase) in [
            ("", "usage"),
            ("temp c.db", "unknown database: temp"),
            ("--append c.db", "unknown option"),
            (":memory:", "needs a file"),
            ("a.db", "a file of the open database"),
            ("a.db-journal", "a file of the open database"),
            ("notes", "not a database"),
            ("missing/c.db", "cannot back up to \"missing/c.db\""),
        ] {
            folder.refuses(&["a.db", &format!(".backup {arguments}")], phrase);
        }
        assert_eq!(folder.read("notes"), "no database");
    }
}
