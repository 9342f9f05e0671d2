//! Runs the manual's examples.
//!
//! A page gets an empty folder. Each of its `sql` blocks is piped to `shakedown-sql app.db` there,
//! and each `sh` block to `sh`. What that prints, errors included, must be the `text` block that
//! comes next, or nothing if there is none. `…` stands for any text within a line.
//! The `rust` blocks are doctests.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

const SHELL: &str = env!("CARGO_BIN_EXE_shakedown-sql");

#[test]
fn change_data_capture() {
    run_examples(include_str!("../../../docs/cdc.md"));
}

#[test]
fn unsafe_statements() {
    run_examples(include_str!("../../../docs/unsafe-statements.md"));
}

#[test]
fn temp_objects_and_attach() {
    run_examples(include_str!("../../../docs/attach.md"));
}

#[test]
fn sql() {
    run_examples(include_str!("../../../docs/sql.md"));
}

#[test]
fn replication() {
    run_examples(include_str!("../../../docs/replication.md"));
}

fn run_examples(page: &str) {
    let folder = tempfile::tempdir().unwrap();
    let blocks = page.split("```").skip(1).step_by(2);
    let mut blocks = blocks.map(|block| block.split_once('\n').unwrap()).peekable();
    let mut examples = 0;
    while let Some((language, example)) = blocks.next() {
        let command = match language {
            "sql" => [SHELL, "app.db"],
            "sh" => ["sh", "-s"],
            _ => continue,
        };
        let expected = blocks.next_if(|(next, _)| *next == "text").map_or("", |(_, text)| text);
        let printed = run(command, example, folder.path());
        let fits = expected.lines().count() == printed.lines().count()
            && expected.lines().zip(printed.lines()).all(|(pattern, line)| matches(pattern, line));
        assert!(
            fits,
            "this example:\n{example}\nshould print:\n{expected}\nbut prints:\n{printed}"
        );
        examples += 1;
    }
    assert!(examples > 0, "the page has no examples");
}

fn run([program, argument]: [&str; 2], input: &str, folder: &Path) -> String {
    let (input_path, output_path) = (folder.join(".input"), folder.join(".output"));
    fs::write(&input_path, input).unwrap();
    let output = File::create(&output_path).unwrap();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let ours = Path::new(SHELL).parent().map(Path::to_owned);
    let path = std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&inherited)));
    let mut command = Command::new(program);
    command.arg(argument).current_dir(folder).env("PATH", path.unwrap());
    command.stdin(File::open(input_path).unwrap()).stderr(output.try_clone().unwrap());
    command.stdout(output).status().unwrap();
    fs::read_to_string(output_path).unwrap()
}

fn matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == line };
    line.strip_prefix(start).is_some_and(|line| {
        (0..=line.len()).filter_map(|skipped| line.get(skipped..)).any(|end| matches(rest, end))
    })
}
