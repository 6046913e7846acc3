//! What cannot be portable is refused at compile time, with advice.
//!
//! Only our own words are checked, since the compiler's wording changes between releases.

use std::process::Command;

const CASES: &[(&str, &str, &str)] = &[
    (
        "struct A(std::collections::HashMap<u8, u8>);",
        "HashMap<u8, u8>` cannot be saved by Tickback",
        "use `BTreeMap` or `BTreeSet`",
    ),
    (
        "struct B(Vec<std::collections::HashSet<u8>>);",
        "HashSet<u8>` cannot be saved by Tickback",
        "use `BTreeMap` or `BTreeSet`",
    ),
    (
        "struct C { index: usize }",
        "`usize` cannot be saved by Tickback",
        "use `u32`, `u64` or `i64`",
    ),
    (
        "enum D { Following(Option<hecs::Entity>) }",
        "Entity` cannot be saved by Tickback",
        "store a `PersistentId`",
    ),
    (
        "struct E(#[persist(with = String)] u8);",
        "String` cannot save `u8`",
        "implements `Adapter<Value = u8>`",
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
