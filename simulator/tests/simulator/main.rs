//! The simulator's integration tests, as one binary.

mod allowances;
mod campaign;
mod cases;
mod checks;
mod cli;
mod corpus;
mod databases;
mod features;
mod flawed;
mod known_bugs;
mod libraries;
mod migrations;
mod open_outcomes;
mod program;
mod properties;
mod real_files;
mod replica;
mod reports;
mod results;
mod shrinking;
mod sweeps;
mod turso;
mod unsafe_statements;
mod verdicts;
mod workloads;
