#![no_main]

use fuzz_harness::JSON_INPUT;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|input: &[u8]| JSON_INPUT.run(input));

fuzz_mutator!(|buffer: &mut [u8], length: usize, room: usize, seed: u32| {
    JSON_INPUT.mutate(buffer, length, room, seed, fuzzer_mutate)
});
