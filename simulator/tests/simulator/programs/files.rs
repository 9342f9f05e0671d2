//! Other files follow the disk's rules too, and the user's own are never touched.

use std::os::unix::fs::symlink;

use super::App;
use crate::program::assert_says;

const TABLE: &str = "CREATE TABLE t(id INTEGER PRIMARY KEY, note)";
const INSERT: &str = "run('INSERT OR IGNORE INTO t VALUES (1, 0)')";

fn publishing(script: &str) -> App {
    let app = App::shell(TABLE, &format!("set -e; {script}; echo published"));
    app.sandbox
        .execute("app/release.db", &format!("{TABLE}; INSERT INTO t VALUES (1, zeroblob(9000))"));
    app
}

#[test]
fn a_database_must_be_synced_before_it_is_renamed_into_place_and_its_folder_after() {
    let ack = ["--ack", "published"];
    publishing("cp release.db new; mv new app.db").fails(
        &[],
        "integrity",
        &["power loss", "before renaming"],
    );
    publishing("cp release.db new; mv new first.db").fails(&[], "integrity", &["first.db"]);
    publishing("cp release.db new; sync new; mv new app.db").fails(
        &ack,
        "durability",
        &["Sync the folder"],
    );
    publishing("cp release.db new; sync new; mv new app.db; sync .").passes(&ack);
    publishing("cat release.db > $TMPDIR/new; sync $TMPDIR/new; mv $TMPDIR/new app.db; sync .")
        .passes(&ack);
    publishing("dd if=release.db of=new oflag=dsync status=none; ln -f new app.db; sync")
        .passes(&ack);
}

#[test]
fn a_database_must_not_be_overwritten_in_place() {
    let summary = publishing("dd if=release.db of=app.db status=none").json(&[], 1);
    assert_eq!(summary["failures"][0]["check"], "integrity");
}

#[test]
fn a_failed_sync_must_not_be_ignored() {
    let app = publishing("cp release.db new; sync new || true; mv new app.db; sync .");
    app.fails(&[], "integrity", &["and power loss at the program's end", "a sync of new"]);
}

#[test]
fn a_folder_is_renamed_with_all_that_is_in_it() {
    let script = "[ -d done ] && exit; rm -rf work; mkdir -p work/data; cp release.db work/data/a.db; sync; mv work done";
    let summary = publishing(script).passes(&[]);
    assert_eq!(summary["databases"]["done/data/a.db"]["commits"], 1);
}

#[test]
fn a_lock_that_a_crash_leaves_behind_stops_the_next_run() {
    let app = App::python(TABLE, &format!("os.mkdir('lock'); {INSERT}; os.rmdir('lock')"));
    app.fails(&[], "resume", &["lock is new", "FileExistsError", "clear up"]);
}

#[test]
fn progress_in_a_file_gets_ahead_of_the_database_or_behind_it() {
    let script = "
        if not os.path.exists('done'):
            run('INSERT INTO t(note) VALUES (0)')
            open('done', 'w').close()";
    App::python(TABLE, script).fails(&[], "resume", &["t has 2 rows, not 1"]);
}

#[test]
fn a_log_and_a_cache_do_no_harm() {
    let script = format!(
        "sys.dont_write_bytecode = False; import helper; print(time.time(), file=open('log', 'a')); {INSERT}"
    );
    let app = App::python(TABLE, &script);
    app.sandbox.write("app/helper.py", &"x = 1\n".repeat(500));
    app.passes(&[]);
}

#[test]
fn a_write_to_a_database_outside_is_stopped_before_it_happens() {
    for (path, is_there, advice) in [
        ("'../outer.db'", true, "Copy it into the folder"),
        ("'link.db'", true, "Copy it into the folder"),
        ("os.environ['BASE'] + '/outer.db'", false, "Copy it into the folder"),
        ("os.environ['BASE'] + '/app/app.db'", false, "That is the original"),
    ] {
        let app = App::python(TABLE, "");
        let base = app.sandbox.path("").canonicalize().unwrap();
        let script = format!(
            "import os, sqlite3; os.environ['BASE'] = {base:?}; sqlite3.connect({path}).execute('CREATE TABLE u(a)')"
        );
        app.sandbox.write("app/main.py", &script);
        if is_there {
            app.sandbox.execute("outer.db", TABLE);
            symlink("../outer.db", app.sandbox.path("app/link.db")).unwrap();
        }
        let outer = || std::fs::read(app.sandbox.path("outer.db")).ok();
        let before = (app.sandbox.list(""), outer());
        app.is_refused(
            &[],
            &["was about to write to the database", base.to_str().unwrap(), advice],
        );
        assert_eq!((app.sandbox.list(""), outer()), before);
    }
}

#[test]
fn what_is_outside_can_be_read() {
    let script =
        "count, = sqlite3.connect('../outer.db').execute('SELECT count(*) FROM t').fetchone()
        run('REPLACE INTO t VALUES (?, ?)', [count, open('../note').read()])";
    let app = App::python(TABLE, script);
    app.sandbox.execute("outer.db", &format!("PRAGMA journal_mode = WAL; {TABLE}"));
    app.sandbox.write("note", "text");
    app.passes(&["--jobs", "1"]);
}

#[test]
fn the_original_is_kept_from_every_change() {
    let app = App::python(TABLE, "");
    let (file, own) = (app.sandbox.path("app/README"), super::PRELUDE);
    let script = format!(
        "{own}path = {file:?}
for change in [lambda: open(path, 'w'), lambda: os.remove(path), lambda: os.chmod(path, 0o700), lambda: os.utime(path),
        lambda: os.rename(path, 'here'), lambda: os.link(path, 'here'), lambda: os.mkdir(path + '2'),
        lambda: os.truncate(path, 9), lambda: os.fchmod(os.open(path, os.O_RDONLY), 0o700)]:
    try: change()
    except OSError: pass
open('link', 'w').write('changed')
{INSERT}"
    );
    app.sandbox.write("app/main.py", &script);
    symlink(&file, app.sandbox.path("app/link")).unwrap();
    assert_says(&app.run(&[], 0).stdout, &["kept from changing", "README"]);
}

#[test]
fn dependencies_are_linked_unless_the_program_writes_to_them() {
    for (action, is_link) in [("pass", "True"), ("open('node_modules/cache', 'w')", "False")] {
        let app = App::python(
            TABLE,
            &format!("{action}; assert os.path.islink('node_modules') == {is_link}; {INSERT}"),
        );
        app.sandbox.write("app/node_modules/index.js", "");
        app.passes(&[]);
    }
}

#[test]
fn results_are_kept_out_of_the_folder() {
    let app = App::python(TABLE, "run('INSERT INTO t(note) VALUES (7)')");
    let mut command = app.sandbox.command("run --runs 5 -- python3 main.py");
    let output = command
        .current_dir(app.sandbox.path("app"))
        .env("TMPDIR", app.sandbox.path(""))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(app.sandbox.list("app"), ["README", "app.db", "main.py"]);
    let names = app.sandbox.list("");
    assert!(
        matches!(&names[..], [_, results] if results.starts_with("shakedown-out-")),
        "{names:?}"
    );
}

#[test]
fn each_run_gets_the_standard_input() {
    let app = App::python(TABLE, "run('INSERT OR IGNORE INTO t VALUES (1, ?)', [input()])");
    app.sandbox.write("input", "text\n");
    let input = std::fs::File::open(app.sandbox.path("input")).unwrap();
    assert_eq!(app.command(&[]).stdin(input).output().unwrap().status.code(), Some(0));
}

#[test]
fn an_ignored_error_in_another_file_is_a_warning() {
    let app = App::python(TABLE, &format!("{INSERT}; os.system('echo text > export')"));
    assert_says(&app.run(&["--runs", "100"], 0).stdout, &["leaves export incomplete"]);
}
