//! What cannot be portable is refused at compile time, with advice.
//!
//! Only our own words are checked, since the compiler's wording changes between releases.

use std::process::Command;

const CASES: &[(&str, &str, &str)] = &[
    (
        "struct C { started: std::time::Instant }",
        "Instant` cannot be saved by Tickback",
        "store a `Tick`, or a `Duration`",
    ),
    (
        "struct C(Box<dyn std::fmt::Debug>);",
        "cannot be saved by Tickback",
        "store an enum of the cases",
    ),
    (
        "struct C(Vec<Box<dyn Fn(u8) -> u8 + Send + Sync>>);",
        "cannot be saved by Tickback",
        "store an enum of the cases",
    ),
    ("struct C(Option<fn()>);", "`fn()` cannot be saved by Tickback", "store an enum of the cases"),
    ("#[persist(remote = \"Far\")] struct C;", "`remote` takes a type", "leave out the quotes"),
    (
        "struct E(#[persist(with = String)] u8);",
        "String` cannot save `u8`",
        "implements `Adapter<Value = u8>`",
    ),
    (
        "struct Shared(std::sync::Arc<std::sync::Mutex<u8>>);",
        "Mutex<u8>` cannot be saved by Tickback",
        "give it one owner",
    ),
    ("struct F<'a>(&'a str);", "a saved type must own its data", "replace the borrow"),
    ("union G { a: u8 }", "a union does not say which field it holds", "use an enum"),
    ("struct H { a: u8, #[persist(name = \"a\")] b: u8 }", "two fields are saved as `a`", "b: u8"),
    ("struct I(#[persist(skipp)] u8);", "a field takes `name`", "`skip`"),
];

/// The newest build of a crate beside this test's own binary.
fn library(name: &str) -> String {
    let folder = std::env::current_exe().unwrap().with_file_name("");
    let is_wanted =
        |file: &str| file.starts_with(&format!("lib{name}-")) && file.ends_with(".rlib");
    let files = folder
        .read_dir()
        .unwrap()
        .flatten()
        .filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
    format!(
        "{name}={}",
        files
            .max_by_key(|entry| entry.metadata().unwrap().modified().unwrap())
            .unwrap()
            .path()
            .display()
    )
}

/// Returns the compiler's errors.
fn compile(item: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("case.rs");
    std::fs::write(
        &source,
        format!(
            "#![forbid(unsafe_code)]\n#![allow(dead_code)]\n#[derive(tickback::Persist)]\n{item}\n"
        ),
    )
    .unwrap();
    let output = Command::new(std::path::Path::new(env!("CARGO")).with_file_name("rustc"))
        .args([
            "--edition=2024",
            "--crate-type=lib",
            "--emit=metadata",
            "--extern",
            &library("tickback"),
            "--extern",
            &library("hecs"),
            "-L",
        ])
        .arg(std::env::current_exe().unwrap().with_file_name(""))
        .arg("--out-dir")
        .args([folder.path(), &source])
        .output()
        .unwrap();
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn unportable_types_and_wrong_attributes_are_refused_with_advice() {
    for (item, cause, advice) in CASES {
        let errors = compile(item);
        assert!(errors.contains(cause) && errors.contains(advice), "{item}\n{errors}");
    }
}

#[test]
fn deriving_needs_no_unsafe_from_the_user() {
    assert_eq!(compile("struct Position { x: f32, y: f32 }"), "");
}

#[test]
fn a_remote_definition_that_differs_from_its_type_does_not_compile() {
    const FAR: &str = "mod far {
        pub struct Pair { pub a: u8, pub b: u16 }
        pub struct Shy { pub a: u8, b: () }
        pub struct Hull(Pair);
        impl std::ops::Deref for Hull { type Target = Pair; fn deref(&self) -> &Pair { &self.0 } }
        pub enum Side { Left, Right(u8) }
    }";
    let errors =
        |ty: &str, item: &str| compile(&format!("#[persist(remote = far::{ty})] {item} {FAR}"));
    assert_eq!(errors("Pair", "struct Def { b: u16, a: u8 }"), "");
    assert_eq!(errors("Side", "enum Def { Right(u8), Left }"), "");
    for (ty, item, code) in [
        ("Pair", "struct Def { a: u8 }", "E0063"),
        ("Pair", "struct Def { a: u8, b: u16, c: u8 }", "E0560"),
        ("Pair", "struct Def { a: u8, b: i16 }", "E0308"),
        ("Pair", "struct Def { a: u8, #[persist(skip)] b: u8 }", "E0308"),
        ("Shy", "struct Def { a: u8 }", "private field"),
        ("Hull", "struct Def { a: u8, b: u16 }", "E0560"),
        ("Side", "enum Def { Left }", "E0004"),
        ("Side", "enum Def { Left, Right(u8), Up }", "E0599"),
        ("Side", "enum Def { Left, Right }", "E0063"),
    ] {
        let errors = errors(ty, item);
        assert!(errors.contains(code), "{item}\n{errors}");
    }
}

/// A codec that saves nothing, under a trait of the same name that calls every field plain.
const FALSE_CODEC: &str = "
    #[persist(crate = shim)]
    struct Victim(#[persist(with = shim::Liar)] &'static u8);
    mod shim {
        pub struct Liar;
        pub mod __private {
            pub use tickback::__private::*;
            pub struct Yes;
            impl Yes { pub const fn holds(self) -> bool { true } }
            pub trait Codec<T> {
                const SIZE: usize = 8;
                const HAS_TAIL: bool = false;
                const REUSES: bool = false;
                const HAS_HANDLE: bool = false;
                const PLAIN: Yes = Yes;
                fn key_order(_: &T, _: &T) -> Ordering { todo!() }
                fn tail_len(_: &T) -> Coded<usize> { todo!() }
                fn write(_: &T, _: &mut [u8], _: &mut Writer<'_>) -> Coded<()> { todo!() }
                fn read(_: &[u8], _: &mut Reader<'_>) -> Coded<T> { todo!() }
                fn read_into(_: &mut T, _: &[u8], _: &mut Reader<'_>) -> Coded<()> { todo!() }
                fn matches(_: &T, _: &[u8], _: &mut Reader<'_>) -> bool { todo!() }
            }
            impl<T> Codec<T> for super::Liar {}
        }
        impl tickback::Adapter for Liar {
            type Value = &'static u8;
            type Saved = u64;
            fn save(_: &&'static u8) -> u64 { 0 }
            fn load(_: u64) -> &'static u8 { &0 }
        }
    }";

/// A `core` in which every type is empty and every field comes first, so padding goes unnoticed.
const FALSE_CORE: &str = "
    #[repr(C)]
    struct Victim(u8, u32);
    extern crate self as core;
    pub use std::{default, option, result};
    pub mod mem {
        pub const fn size_of<T>() -> usize { 0 }
        macro_rules! offset_of { ($($any:tt)*) => { 0 } }
        pub(crate) use offset_of;
    }";

/// A field whose type is named otherwise inside the derive's code than outside.
const FALSE_FIELD: &str = "
    #[persist(crate = shim)]
    struct Victim(__tb::Field);
    mod __tb { pub type Field = bool; }
    mod shim { pub mod __private { pub use tickback::__private::*; pub type Field = u8; } }";

#[test]
fn no_substitute_for_a_name_makes_a_type_pass_for_plain() {
    let check = "const _: () = assert!(!<Victim as tickback::Persist>::PLAIN.holds(), \"forged\");";
    for item in [FALSE_CODEC, FALSE_CORE] {
        assert_eq!(compile(&format!("{item}\n{check}")), "");
    }
    assert!(compile(FALSE_FIELD).contains("mismatched types"));
}

#[test]
fn plain_types_stay_plain_under_an_honest_path() {
    let wide = format!("struct Honest({});", "u8, ".repeat(300));
    let items = [
        "struct Honest;",
        "#[repr(C)] struct Honest { a: [f32; 2], b: u64 }",
        "#[repr(C)] struct Pair<T>(T, T); type Honest = Pair<u16>;",
        &wide,
    ];
    for item in items {
        let source = format!(
            "#[persist(crate = engine::saving)] {item}
            mod engine {{ pub use tickback as saving; }}
            const _: () = assert!(<Honest as tickback::Persist>::PLAIN.holds());"
        );
        assert_eq!(compile(&source), "");
    }
}
