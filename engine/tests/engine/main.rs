//! The engine's tests that use only its public API.

mod capture;
mod collations;
mod content;
mod disk;
mod foreign_files;
mod functions;
mod images;
mod json;
mod library;
mod limits;
mod manual;
mod open_statements;
mod pair;
mod planner;
mod pragmas;
mod replication;
mod scripts;
mod shell;
mod spilling;
mod storage;
mod stored;
mod syntax;
mod unsafe_statements;
mod utf16;
mod windows;
mod writes;
