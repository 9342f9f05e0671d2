//! The whole `shakedown` program, for this engine: `cargo run --example campaign -- --time 60`.

fn main() -> std::process::ExitCode {
    // Set this to see what the program makes of a bug.
    let syncs = std::env::var_os("NEVER_SYNC").is_none();
    simulator::main_for(move || own_engine::MyEngine { syncs })
}
