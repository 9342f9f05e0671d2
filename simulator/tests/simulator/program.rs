//! Runs the `shakedown` program in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value as Json;
use tempfile::TempDir;

/// Fails under `--plant schema-survives-rollback`, and needs only its last four statements to.
pub const ROLLED_BACK_TABLE: &str = "CREATE TABLE other(y); INSERT INTO other VALUES (1);
    BEGIN; CREATE TABLE t(x); ROLLBACK; SELECT * FROM t;";

pub struct Sandbox(TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command.env_remove("CARGO_PKG_NAME").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// Runs with `--json`, and expects this exit status.
    #[track_caller]
    pub fn json(&self, line: &str, status: i32) -> Json {
        let ran = self.run(&format!("{line} --json"));
        assert_eq!(ran.status, status, "{line}\n{}{}", ran.stdout, ran.stderr);
        serde_json::from_str(&ran.stdout).unwrap()
    }

    /// Expects this exit status and these words, and returns all that was printed.
    #[track_caller]
    pub fn says(&self, line: &str, status: i32, words: &[&str]) -> String {
        let ran = self.run(line);
        assert_eq!(ran.status, status, "{line}\n{}{}", ran.stdout, ran.stderr);
        assert_says(&ran.stdout, words);
        ran.stdout
    }

    /// Expects exit status 2, with these words in the error.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &str) {
        let ran = self.run(line);
        assert_eq!(ran.status, 2, "{line}\n{}{}", ran.stdout, ran.stderr);
        assert!(ran.stderr.contains(words), "{line}\n{}", ran.stderr);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Has real SQLite run a script on a database in the folder.
    pub fn execute(&self, database: &str, script: &str) {
        let run = || rusqlite::Connection::open(self.path(database))?.execute_batch(script);
        simulator::target::Sqlite::between_runs(run).unwrap();
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.path().join(folder)).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().expect("the program was not killed"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// The one failure of a summary.
#[track_caller]
pub fn only_failure(summary: &Json) -> &Json {
    let failures = summary["failures"].as_array().unwrap();
    assert_eq!(failures.len(), 1, "{failures:#?}");
    &failures[0]
}

pub fn text(value: &Json) -> &str {
    value.as_str().unwrap()
}

pub fn number(value: &Json) -> u64 {
    value.as_u64().unwrap()
}

/// Expects each of the words in the output.
#[track_caller]
pub fn assert_says(output: &str, all: &[&str]) {
    for words in all {
        assert!(output.contains(words), "no `{words}` in:\n{output}");
    }
}
