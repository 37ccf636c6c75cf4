//! Imports run one way.
//!
//! No two modules with the same parent use each other, directly or through a third. A parent whose
//! file has the comment [`LAYERED`] also orders its modules, in groups with blank lines between.
//! A module may use what its parents define, since that is how a type's methods span files.

mod imports;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use imports::{Crate, Names};

const LAYERED: &str = "// A module imports only from its own group and those above it.";

/// For two modules with one parent, an example of how the first uses the second.
type Uses = BTreeMap<(Names, Names), String>;

fn uses_among_siblings(source: &Crate) -> Uses {
    let mut uses = Uses::new();
    for (user, used) in source.imports() {
        if let Some(fork) = user.iter().zip(&used).position(|(a, b)| a != b) {
            let siblings = (user[..=fork].to_vec(), used[..=fork].to_vec());
            let example = format!("{} uses {}", user.join("::"), used.join("::"));
            uses.insert(siblings, example);
        }
    }
    uses
}

/// Finds the group in which `module` is declared, if its parent has groups.
fn group(source: &Crate, module: &[String]) -> Option<usize> {
    let (name, parent) = module.split_last()?;
    let (_, groups) = source.modules[parent].source.split_once(LAYERED)?;
    let declaration = format!("mod {name};");
    groups
        .split("\n\n")
        .position(|group| group.contains(&declaration))
}

fn leads_to(uses: &Uses, from: &Names, goal: &Names) -> bool {
    let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
    while let Some(module) = next.pop() {
        let pairs = uses.keys().filter(|(user, _)| user == module);
        next.extend(
            pairs
                .map(|(_, used)| used)
                .filter(|&used| seen.insert(used)),
        );
    }
    seen.contains(goal)
}

fn faults(root: &Path) -> Vec<String> {
    let source = Crate::read(root);
    let uses = uses_among_siblings(&source);
    let fault = |((user, used), example): (&(Names, Names), _)| match group(&source, user)
        .zip(group(&source, used))
    {
        Some((own, other)) if own < other => Some(format!("{example}, which is below it")),
        Some((own, other)) if own > other => None,
        _ => leads_to(&uses, used, user).then(|| format!("{example}, in a circle")),
    };
    uses.iter().filter_map(fault).collect()
}

#[test]
fn imports_run_one_way() {
    let faults = ["src/lib.rs", "src/bin/taskwheel/main.rs"].map(|root| faults(root.as_ref()));
    assert!(faults.concat().is_empty(), "{:#?}", faults.concat());
}

#[test]
fn the_layered_modules_declare_their_groups() {
    for file in ["src/lib.rs", "src/store/sql/mod.rs"] {
        assert!(
            fs::read_to_string(file).unwrap().contains(LAYERED),
            "{file}"
        );
    }
}

/// Checks a small crate whose module `low::inner` holds `code`.
fn faults_with(code: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let root =
        format!("{LAYERED}\nmod low;\nmod peer;\n\nmod high;\n\npub use high::Top as Public;");
    let files = [
        ("lib.rs", root.as_str()),
        (
            "high.rs",
            "mod top { pub struct Top; } pub use self::top::Top;",
        ),
        ("peer.rs", "use crate::low::Base; pub struct Peer;"),
        ("low/mod.rs", "mod inner; pub struct Base;"),
        ("low/inner.rs", code),
    ];
    fs::create_dir(folder.path().join("low")).unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    faults(&folder.path().join("lib.rs"))
}

#[test]
fn a_use_of_a_lower_group_is_found_however_it_is_written() {
    for code in [
        "use crate::high::Top;",
        "use crate::Public;",
        "use crate::{low::Base, high::{self, Top as Other}};",
        "use super::super::Public;",
        "use crate::high::Top::*;",
        "fn f() -> Vec<u8> { vec![crate::Public::new::<u8>()] }",
        "macro_rules! m { () => { $crate::Public } }",
    ] {
        let expected = "low::inner uses high::top, which is below it";
        assert_eq!(faults_with(code), [expected], "{code}");
    }
}

#[test]
fn a_circle_is_found_within_a_group_and_where_there_are_none() {
    let expected = [
        "low::inner uses peer, in a circle",
        "peer uses low, in a circle",
    ];
    assert_eq!(faults_with("use crate::peer::Peer;"), expected);
    let three = "mod a { use super::b::B; } mod b { use super::c::C; } mod c { use super::a::A; }";
    assert_eq!(faults_with(three).len(), 3);
}

#[test]
fn comments_other_crates_and_parents_are_no_fault() {
    let code = "/// See [`crate::Public`].\nuse {other::high::Top, super::Base};";
    assert_eq!(faults_with(code), [""; 0]);
}
