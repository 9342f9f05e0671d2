//! The `shakedown` program. It lives in the library, whose insides it needs.

/// It takes a tenth off a campaign's time. SQLite keeps the C library's allocator, which aborts on
/// much of what a faulty build does to its heap.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    simulator::shakedown_main()
}
