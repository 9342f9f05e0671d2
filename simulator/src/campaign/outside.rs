//! The engine of a program that is built on this crate, which takes the place of Shakedown's own.

use std::sync::OnceLock;

use crate::simulator::Simulator;

type Maker = Box<dyn Fn() -> Simulator + Send + Sync>;

/// Each worker is the same program, and so sets it for itself.
static MAKER: OnceLock<Maker> = OnceLock::new();

pub(crate) fn adopt(maker: Maker) {
    // A process has one `main`.
    let _ = MAKER.set(maker);
}

pub(crate) fn is_adopted() -> bool {
    MAKER.get().is_some()
}

pub(super) fn simulator() -> Option<Simulator> {
    MAKER.get().map(|make| make())
}
