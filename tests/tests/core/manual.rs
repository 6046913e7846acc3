//! What running the manual's examples cannot check.

use std::fs;
use std::path::{Path, PathBuf};

const FENCE: &str = "```";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

fn prose(page: &Path) -> String {
    read(page).split(FENCE).step_by(2).collect()
}

/// What a link calls each heading of a page.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
        String::from_iter(heading.chars().filter(kept)).trim().to_lowercase().replace(' ', "-")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn the_tutorial_lists_its_example() {
    let page = read(&root().join("docs/tutorial.md"));
    let blocks = page.split(FENCE).skip(1).step_by(2);
    let listings = Vec::from_iter(blocks.filter_map(|block| block.strip_prefix("rust\n")));
    let example = read(&root().join("crates/tickback/examples/tutorial.rs"));
    let (_heading, program) = example.split_once("\n\n").unwrap();
    assert_eq!(listings.join("\n"), program);
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "CHANGELOG.md"].map(|name| root().join(name)));
    let (mut checked, mut broken) = (0, Vec::new());
    for page in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let prose = prose(&page);
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor);
            if !(target.exists() && has_anchor()) {
                broken.push(format!("{}: {link}", page.file_name().unwrap().display()));
            }
            checked += 1;
        }
    }
    assert!(checked > 0 && broken.is_empty(), "{broken:#?}");
}
