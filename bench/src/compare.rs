//! Runs the workloads on all contenders in turn, and prints the table of their times.

use std::time::Duration;

use crate::Result;
use crate::contender::Contender;
use crate::trial::{Trials, milliseconds, require_same};
use crate::workloads::{self, Workload};

/// Runs the workloads that `filters` name, or else all that everyone can finish. A filter that is no
/// whole name stands for every name that contains it.
pub fn report(trials: &Trials, contenders: &[Contender], filters: &[String]) -> Result<()> {
    let is_whole_name = |filter| workloads::ALL.iter().any(|workload| workload.name == filter);
    let fits = |name: &str, filter| {
        if is_whole_name(filter) { name == filter } else { name.contains(filter) }
    };
    let is_chosen = |workload: &&Workload| match filters {
        [] => contenders.iter().all(|contender| contender.can_finish(workload.name)),
        _ => filters.iter().any(|filter| fits(workload.name, filter.as_str())),
    };
    let chosen: Vec<_> = workloads::ALL.iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        let names: Vec<_> = workloads::ALL.iter().map(|workload| workload.name).collect();
        return Err(format!("no workload is named so; there are {}", names.join(", ")).into());
    }
    let [first, others @ ..] = contenders else { return Err("there is no contender".into()) };
    let times = contenders.iter().map(|contender| format!("{}, ms", contender.name()));
    let ratios = others.iter().map(|other| format!("{} / {}", first.name(), other.name()));
    print_row(&format!("{} rows", trials.row_count), times.chain(ratios));
    print_row("---", (0..contenders.len() + others.len()).map(|_| "--:".to_owned()));
    let mut logarithms = vec![0.0; others.len()];
    for workload in &chosen {
        let times = best_times(trials, contenders, workload)?;
        let ratios = times[1..].iter().map(|&time| times[0].div_duration_f64(time));
        logarithms.iter_mut().zip(ratios.clone()).for_each(|(sum, ratio)| *sum += ratio.ln());
        let ratios = ratios.map(|ratio| format!("{ratio:.2}"));
        print_row(workload.name, times.iter().copied().map(milliseconds).chain(ratios));
    }
    let means = logarithms.iter().map(|sum| format!("{:.2}", (sum / chosen.len() as f64).exp()));
    print_row("geometric mean", contenders.iter().map(|_| String::new()).chain(means));
    Ok(())
}

fn print_row(label: &str, cells: impl Iterator<Item = String>) {
    println!("| {label:21} |{}", cells.map(|cell| format!(" {cell:>15} |")).collect::<String>());
}

/// The least time of each contender. Other work on the machine can only add to a time.
fn best_times(
    trials: &Trials,
    contenders: &[Contender],
    Workload { name, start, work }: &Workload,
) -> Result<Vec<Duration>> {
    let mut times = vec![Duration::MAX; contenders.len()];
    let (mut results, mut contents) = (None, None);
    for round in 0..trials.round_count {
        for (&contender, best) in contenders.iter().zip(&mut times) {
            let mut trial = || {
                let outcome = trials
                    .run(contender, *start, |database| work.run(database, trials.row_count))?;
                require_same(&mut results, outcome.results, "the results")?;
                if round == 0 && work.writes() && contenders.len() > 1 {
                    let found = trials.inspect(&outcome, "SELECT * FROM item")?;
                    require_same(&mut contents, found, "the rows in the file")?;
                }
                Result::Ok(outcome.cpu_time)
            };
            let time =
                trial().map_err(|error| format!("{name} on {}: {error}", contender.name()))?;
            *best = time.min(*best);
        }
    }
    Ok(times)
}
