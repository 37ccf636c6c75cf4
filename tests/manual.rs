//! No page of the manual is left out of the README, or out of the doctests.

use std::fs;

/// The path and the text of each page.
fn pages() -> Vec<(String, String)> {
    let files = fs::read_dir("docs").unwrap().map(Result::unwrap);
    let paths = files.map(|file| format!("docs/{}", file.file_name().display()));
    let pages = paths.filter(|path| path.ends_with(".md"));
    let pages = pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap()));
    pages.collect()
}

#[test]
fn the_readme_links_every_page() {
    let readme = include_str!("../README.md");
    for (path, _) in pages() {
        let link = format!("]({path})");
        assert!(readme.contains(&link), "add {path} to the README's table");
    }
}

#[test]
fn every_page_with_rust_is_a_doctest() {
    let listed = include_str!("../src/manual.rs");
    for (path, _) in pages().iter().filter(|(_, text)| text.contains("```rust")) {
        assert!(listed.contains(path), "add {path} to src/manual.rs");
    }
}
