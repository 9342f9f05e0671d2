//! The simulator's integration tests, as one binary.

mod campaign;
mod cases;
mod checks;
mod cli;
mod corpus;
mod databases;
mod features;
mod flawed;
mod libraries;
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
mod workloads;
