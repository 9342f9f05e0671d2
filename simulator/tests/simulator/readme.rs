//! The README's commands print what it shows. That of `run` is tested with the other programs.

use crate::program::{Sandbox, assert_says};

const README: &str = include_str!("../../../README.md");

pub struct Example {
    arguments: &'static str,
    /// Runs of whole lines. The README has `…` between them.
    output: Vec<&'static str>,
}

impl Example {
    /// The one whose arguments begin so.
    pub fn of(start: &str) -> Self {
        let mut blocks = README.split("```console\n$ cargo sim ").skip(1);
        let block = blocks.find(|it| it.starts_with(start)).unwrap().split("```").next().unwrap();
        let (arguments, output) = block.split_once('\n').unwrap();
        Self { arguments, output: output.split("…\n").collect() }
    }

    #[track_caller]
    pub fn is_in(&self, printed: &str) {
        assert!(self.output.len() > 1);
        assert_says(printed, &self.output);
    }
}

#[test]
fn the_first_seed_shows_a_crash_an_undone_schema_change_a_key_change_and_capture() {
    let example = Example::of("--seed ");
    let shown = ["power_loss", "schema changes rolled back", "key change", "change record"];
    example.is_in(&Sandbox::new().says(example.arguments, 0, &shown));
}

#[test]
#[ignore = "needs SQLite 3.40.1"]
fn a_campaign_on_3_40_1_fails_as_shown() {
    let (example, library) = (Example::of("--library "), crate::libraries::old_release());
    let rest = example.arguments.splitn(3, ' ').last().unwrap();
    example.is_in(&Sandbox::new().says(&format!("--library {} {rest}", library.display()), 1, &[]));
}
