//! `.import` of files that are malformed, or only look it.

use super::Folder;

#[test]
fn a_stray_quote_is_an_error_with_its_line_and_nothing_is_imported() {
    for (csv, place, line) in [
        ("id,item\n1,\"12 inch\n2,bolt\n3,\"nut\"\n", "rows.csv:2: ", "on line 4"),
        ("id,item\r\n\r\n1,\"a\r\nb\"\r\n2,\"6\" pipe\"\r\n", "rows.csv:5: ", "on line 5"),
        ("id,item\r1,a\r\"2\" ,b", "rows.csv:3: ", "on line 3"),
        ("\"id\"x,item\n", "rows.csv:1: ", "on line 1"),
    ] {
        let folder = Folder::new();
        folder.write("rows.csv", csv);
        let run = folder.run(&[], ".import rows.csv t\n.tables");
        assert_eq!((run.status, &*run.out), (1, ""));
        assert!([place, line, "quote"].iter().all(|it| run.errors.contains(it)), "{run:?}");
    }
}

#[test]
fn every_well_formed_field_arrives_as_it_is() {
    for (options, csv, rows) in [
        ("", "a,b\n6\" pipe,\"\"\"\"\n,1\n\"2\",", "'6\" pipe','\"'\n'','1'\n'2',''\n"),
        ("", "\na\n\"\"\n\n\"x\ny\"", "''\n'x\ny'\n"),
        ("--skip 2", "Prices\n\na,b\r1,2\r", "'1','2'\n"),
    ] {
        let folder = Folder::new();
        folder.write("rows.csv", csv);
        let script = format!(".import {options} rows.csv t\n.mode quote\nSELECT * FROM t;");
        assert_eq!(folder.output(&[], script), rows, "{csv:?}");
    }
}

#[test]
fn a_file_without_end_is_refused_at_its_first_bad_byte() {
    for command in [".import --csv /dev/zero t", ".read /dev/zero"] {
        Folder::new().refuses(&[":memory:", command], "NUL byte");
    }
}
