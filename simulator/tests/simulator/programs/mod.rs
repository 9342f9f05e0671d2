//! `run`, on small programs in Python and the shell. Most come in pairs, of which one is mended.

mod checks;
mod files;
mod limits;

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value as Json;
use simulator::Allowance;

use crate::program::{Ran, Sandbox, assert_says, only_failure, text};

/// Those that only a program can need. Their tests are in `checks`.
pub const ALLOWANCES: [Allowance; 2] = [Allowance::VaryingValue, Allowance::RenumberedRows];

/// The interpreter itself. A version manager's script in front of it would take most of the time.
static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let asked =
        Command::new("python3").args(["-c", "import sys; print(sys.executable, end='')"]).output();
    String::from_utf8(asked.expect("these tests need python3").stdout).unwrap()
});

const PRELUDE: &str = "import os, sqlite3, sys, time
db = sqlite3.connect('app.db', isolation_level=None)
run = db.execute
";

/// A folder `app` with a database `app.db` and a program.
struct App {
    sandbox: Sandbox,
    program: Vec<&'static str>,
}

impl App {
    /// The script has the database open as `db`, and `run` for a statement.
    fn python(schema: &str, script: &str) -> Self {
        let app = Self::new(schema, vec![&PYTHON, "-BS", "main.py"]);
        app.sandbox.write("app/main.py", &format!("{PRELUDE}{}", unindented(script)));
        app
    }

    fn shell(schema: &str, script: &str) -> Self {
        let app = Self::new(schema, vec!["sh", "main.sh"]);
        app.sandbox.write("app/main.sh", &unindented(script));
        app
    }

    fn new(schema: &str, program: Vec<&'static str>) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("app/README", "");
        if !schema.is_empty() {
            sandbox.execute("app/app.db", schema);
        }
        Self { sandbox, program }
    }

    fn command(&self, options: &[&str]) -> Command {
        let mut command = self.sandbox.command("run --dir app");
        let runs = if options.contains(&"--runs") { &[][..] } else { &["--runs", "24"] };
        command.args(runs).args(options).arg("--").args(&self.program).stdin(Stdio::null());
        command
    }

    /// Expects this exit status, and the folder as it was.
    #[track_caller]
    fn run(&self, options: &[&str], status: i32) -> Ran {
        let listing = || {
            let mut find = Command::new("find");
            find.arg(self.sandbox.path("app"))
                .args(["-printf", "%p %m %s %C@\\n"])
                .output()
                .unwrap()
                .stdout
        };
        let before = listing();
        let ran = Ran::from(self.command(options).output().unwrap());
        assert_eq!(ran.status, status, "{}{}", ran.stdout, ran.stderr);
        assert_eq!(String::from_utf8_lossy(&listing()), String::from_utf8_lossy(&before));
        ran
    }

    #[track_caller]
    fn json(&self, options: &[&str], status: i32) -> Json {
        serde_json::from_str(&self.run(&[options, &["--json"]].concat(), status).stdout).unwrap()
    }

    #[track_caller]
    fn passes(&self, options: &[&str]) -> Json {
        self.json(options, 0)
    }

    /// Expects one finding, of this check and with these words.
    #[track_caller]
    fn fails(&self, options: &[&str], check: &str, words: &[&str]) -> Json {
        let summary = self.json(options, 1);
        let failure = only_failure(&summary);
        assert_eq!(failure["check"], check, "{failure:#}");
        assert_says(text(&failure["message"]), words);
        failure.clone()
    }

    #[track_caller]
    fn is_incomplete(&self, options: &[&str], kind: &str) {
        assert_eq!(self.json(options, 4)["untested"][0]["kind"], kind);
    }

    #[track_caller]
    fn is_refused(&self, options: &[&str], words: &[&str]) {
        assert_says(&self.run(options, 2).stderr, words);
    }
}

/// Takes off what the lines after the first have as indentation in common.
fn unindented(script: &str) -> String {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let common = script.lines().skip(1).map(depth).min().unwrap_or(0);
    script.lines().map(|line| format!("{}\n", &line[common.min(depth(line))..])).collect()
}

#[test]
fn the_example_fails_as_the_readme_shows_and_passes_when_mended() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut app = App::new("", vec![&PYTHON, "import_orders.py"]);
    for name in ["import_orders.py", "orders.csv"] {
        std::fs::copy(
            root.join("examples/importer").join(name),
            app.sandbox.path("app").join(name),
        )
        .unwrap();
    }
    crate::readme::Example::of("run ").is_in(&app.run(&[], 1).stdout);
    app.program.push("--mended");
    app.passes(&["--ack", "^saved"]);
}
