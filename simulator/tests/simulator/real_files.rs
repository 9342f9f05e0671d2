//! No SQL leads the target or the reference to a real file.

use std::fs;
use std::process::Command;

use simulator::Simulator;
use simulator::target::{Engine, Sqlite};

use crate::flawed::case;
use crate::libraries::old_release;
use crate::program::Sandbox;

/// A real database, and scripts that would change it or make a file beside it.
fn scripts(sandbox: &Sandbox) -> Vec<Vec<String>> {
    sandbox.execute("real/mine.db", "CREATE TABLE precious(a); INSERT INTO precious VALUES (1)");
    let folder = sandbox.path("real").display().to_string();
    let mut names = vec![format!("'{folder}/NAME'"), format!("'file:{folder}/NAME'")];
    for vfs in ["unix", "unix-none", "unix-excl", "unix-dotfile", "%75nix", "memdb"] {
        names.push(format!("'file:{folder}/NAME?vfs={vfs}'"));
    }
    names.push(format!("'fi' || 'le://localhost{folder}/NAME?nolock=1&vfs=' || lower('UNIX')"));
    let mut scripts = vec![
        vec![format!("PRAGMA temp_store_directory = '{folder}'")],
        vec![format!("SELECT load_extension('{folder}/mine.db')")],
    ];
    for name in names {
        let (mine, made) = (name.replace("NAME", "mine.db"), name.replace("NAME", "made.db"));
        scripts.push(vec![format!("ATTACH {mine} AS x"), "DROP TABLE x.precious".into()]);
        scripts.push(vec![format!("ATTACH {made} AS x"), "CREATE TABLE x.t(a)".into()]);
        scripts.push(vec!["CREATE TABLE t(a)".into(), format!("VACUUM INTO {made}")]);
    }
    scripts
}

fn with_real_folder() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("real")).unwrap();
    sandbox
}

fn real_files(sandbox: &Sandbox) -> Vec<(Vec<u8>, String)> {
    let read = |name: String| (fs::read(sandbox.path("real").join(&name)).unwrap(), name);
    sandbox.list("real").into_iter().map(read).collect()
}

fn assert_harmless(simulator: &Simulator) {
    let sandbox = with_real_folder();
    let scripts = scripts(&sandbox);
    let before = real_files(&sandbox);
    for script in scripts {
        simulator.replay(&case(&Vec::from_iter(script.iter().map(String::as_str))));
        assert!(real_files(&sandbox) == before, "{}: {script:?}", simulator.target_name());
    }
}

#[test]
fn no_uri_leads_out_of_a_simulation_in_this_process() {
    assert_harmless(&Simulator::new(Engine::default()));
    assert_harmless(&Simulator::new(Sqlite::bundled()));
    // This thread, like the others, still has its real files.
    let sandbox = with_real_folder();
    scripts(&sandbox);
    assert_eq!(sandbox.list("real"), ["mine.db"]);
}

#[test]
#[ignore = "needs SQLite 3.40.1"]
fn no_uri_leads_out_of_3_40_1() {
    assert_harmless(&Simulator::new(Sqlite::load(&old_release()).unwrap()));
}

#[test]
fn no_command_touches_a_real_file() {
    let sandbox = with_real_folder();
    let scripts = scripts(&sandbox).into_iter().filter(|it| it.concat().contains("lower"));
    let before = real_files(&sandbox);
    for script in scripts.map(|statements| statements.join(";\n")) {
        sandbox.write("case.sql", &script);
        sandbox.write("app.sql", &format!("{script};\n-- @transaction go\nSELECT 1;"));
        for command in
            ["replay case.sql", "shrink case.sql", "sweep case.sql", "--workload app.sql"]
        {
            let ran = sandbox.run(&format!("{command} --target sqlite"));
            assert_ne!(ran.status, 3, "{command}: {}", ran.stderr);
            assert!(real_files(&sandbox) == before, "{command}: {script}");
        }
    }
}

#[test]
fn another_vfs_is_refused_by_name_and_simulated_files_work() {
    let sandbox = Sandbox::new();
    sandbox.write("case.sql", "SELECT 1;\nVACUUM INTO 'file:made.db?mode=rwc&vfs=unix';");
    sandbox.refuses("replay case.sql", "case.sql:2:36: a case runs on the simulated disk");
    let simulator = Simulator::new(Sqlite::bundled());
    let hidden = simulator.replay(&case(&["ATTACH 'file:made.db?vfs' || '=unix' AS x"]));
    assert_eq!(hidden.failure, None);
    let plain = simulator.replay(&case(&[
        "CREATE TABLE t(a)",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'file:other.db?mode=rwc' AS x",
        "CREATE TABLE x.u(a)",
        "INSERT INTO x.u VALUES (1)",
    ]));
    assert_eq!(plain.failure, None);
    assert!(plain.coverage.iter().any(|counter| counter == ("rows_written", 1)));
}

/// A build of SQLite with two functions that write a file: one well known, and one of its own.
const BUILD_WITH_FILE_FUNCTIONS: &str = r#"
#include <stdio.h>
int sqlite3_auto_extension(void *);
int sqlite3_create_function(void *, const char *, int, int, void *, void *, void *, void *);
const char *sqlite3_value_text(void *);
static void spill(void *context, int count, void **values) {
    FILE *file = fopen(sqlite3_value_text(values[0]), "w");
    if (file) fclose(file);
    fprintf(stderr, "the function %s\n", file ? "wrote" : "was refused");
}
static int extend(void *connection, char **error, void *api) {
    sqlite3_create_function(connection, "writefile", -1, 1, 0, spill, 0, 0);
    return sqlite3_create_function(connection, "spill", 1, 1, 0, spill, 0, 0);
}
__attribute__((constructor)) static void start(void) { sqlite3_auto_extension(extend); }
"#;

#[test]
#[ignore = "needs SQLite 3.40.1, and Linux with Landlock"]
fn no_function_of_a_build_on_3_40_1_writes_a_file() {
    let sandbox = with_real_folder();
    sandbox.write("build.c", BUILD_WITH_FILE_FUNCTIONS);
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "build.c", "-o", "build.so"]).arg(old_release());
    assert!(compiler.current_dir(sandbox.path("")).status().unwrap().success());
    sandbox.write("case.sql", "SELECT writefile('real/a', 1)");
    let removed = sandbox.run("replay case.sql --library build.so");
    assert!(removed.status != 2 && !removed.stderr.contains("the function"), "{}", removed.stderr);
    sandbox.write("case.sql", "SELECT spill('real/b')");
    let confined = sandbox.run("replay case.sql --library build.so");
    assert!(confined.stderr.contains("the function was refused"), "{}", confined.stderr);
    assert!(sandbox.list("real").is_empty());
}
