//! Scenarios whose every hash and byte must be the same on wasm32 as natively.
//! `.ci/wasm` builds this crate for both and runs the test below.

mod catalog;
mod heap;
mod kernels;
#[path = "../../../crates/tickback/examples/rollback/physics.rs"]
mod physics;
mod replay;
mod rollback;

use std::error::Error;
use std::ffi::{CString, c_char};

use tickback::__private::HashKernel;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// One `name value` pair a line.
#[derive(Default)]
struct Transcript(String);

impl Transcript {
    fn note(&mut self, name: &str, value: impl std::fmt::Display) {
        self.0 += &format!("{name} {value}\n");
    }

    fn note_bytes(&mut self, name: &str, bytes: &[u8]) {
        self.note(name, bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    }
}

fn transcript() -> Outcome<String> {
    let mut transcript = Transcript::default();
    rollback::play(&mut transcript)?;
    heap::play(&mut transcript)?;
    kernels::play(&mut transcript)?;
    replay::play(&mut transcript)?;
    catalog::play(&mut transcript)?;
    Ok(transcript.0)
}

/// The name of the hash's fastest kernel and then the transcript or its error, as text that
/// ends in a zero byte and is never freed.
#[allow(unsafe_code, reason = "Node calls it by name")]
#[unsafe(no_mangle)]
pub extern "C" fn transcript_text() -> *const c_char {
    // It has constants to meet, so it needs no native run. A panic fails Node.
    tickback_soak::check_known_hashes();
    let text = transcript().unwrap_or_else(|error| format!("error {error}"));
    let kernel = HashKernel::available().last().map_or("", HashKernel::name);
    CString::new(format!("{kernel}\n{text}")).unwrap_or_default().into_raw()
}

#[test]
#[ignore = "needs Node and a wasm32 build: run .ci/wasm"]
fn the_same_world_has_the_same_hashes_and_bytes_on_wasm32() {
    let module =
        std::env::var_os("TICKBACK_WASM_MODULE").expect("the path of this crate's wasm32 build");
    let runner = concat!(env!("CARGO_MANIFEST_DIR"), "/run.mjs");
    let node = std::process::Command::new("node")
        .arg(runner)
        .arg(module)
        .output()
        .expect("Node is installed");
    assert!(node.status.success(), "{}", String::from_utf8_lossy(&node.stderr));

    let (wasm, native) = (String::from_utf8(node.stdout).unwrap(), transcript().unwrap());
    let (kernel, wasm) = wasm.split_once('\n').unwrap();
    assert_eq!(Ok(kernel), std::env::var("TICKBACK_WASM_KERNEL").as_deref());
    for (wasm, native) in wasm.lines().zip(native.lines()) {
        assert!(wasm == native, "these differ:\n  wasm32: {wasm:.200}\n  native: {native:.200}");
    }
    assert_eq!(wasm.lines().count(), native.lines().count());
    println!("{} lines of hashes, impacts and bytes are equal", native.lines().count());
}
