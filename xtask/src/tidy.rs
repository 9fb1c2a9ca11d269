//! Keeps the workspace in the shape that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::Regex;
use sha2::{Digest, Sha256};

use crate::root;

/// Each Rust file under a folder, with its text up to its unit tests.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .sorted()
    {
        if path.is_dir() {
            found.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs")
            && !path.ends_with("tests.rs")
        {
            let text = fs::read_to_string(&path).unwrap();
            let code = text
                .split("#[cfg(test)]")
                .next()
                .unwrap()
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"));
            found.push((path, code.collect_vec().join("\n")));
        }
    }
    found
}

fn crates() -> Vec<PathBuf> {
    root()
        .join("crates")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path().join("src"))
        .collect()
}

/// `store/runs.rs` is `store`, `runs`.
fn module_of(source: &Path, file: &Path) -> Vec<String> {
    let inside = file.strip_prefix(source).unwrap().with_extension("");
    inside
        .iter()
        .map(|step| step.to_string_lossy().into_owned())
        .filter(|step| !matches!(step.as_str(), "mod" | "lib" | "main"))
        .collect()
}

/// Each `crate::` or `super::` path in a module's code, from the crate's root.
fn paths_in(module: &[String], code: &str) -> Vec<Vec<String>> {
    let pattern = r"\b(crate|super)((?:::[a-z_]+)*)(?:::\{([^}]*)\}|::([A-Z]\w*))?";
    let mut paths = Vec::new();
    for found in Regex::new(pattern).unwrap().captures_iter(code) {
        // `pub(super)` is no path.
        if !code[found.get(1).unwrap().end()..].starts_with("::") {
            continue;
        }
        let mut start = Vec::new();
        if &found[1] == "super" {
            start.extend_from_slice(&module[..module.len().saturating_sub(1)]);
        }
        start.extend(found[2].split("::").skip(1).map(str::to_owned));
        match found.get(3).or(found.get(4)) {
            Some(names) => {
                for name in names.as_str().split(',') {
                    paths.push([&start[..], &[name.trim().to_owned()]].concat());
                }
            }
            None => paths.push(start),
        }
    }
    paths
}

/// The child of a module that a name stands for, or that the module imports the name from.
fn child_behind(name: &str, code_of_parent: &str) -> String {
    let import = Regex::new(&format!(r"(?m)^[a-z() ]*use (\w+)::[^;]*\b{name}\b")).unwrap();
    match import.captures(code_of_parent) {
        Some(found) if !code_of_parent.contains(&format!("mod {name};")) => found[1].to_owned(),
        _ => name.to_owned(),
    }
}

/// For each module, the modules beside it that it or anything inside it uses.
fn uses_between_siblings(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut modules = BTreeMap::new();
    for (file, code) in sources(source) {
        modules.insert(module_of(source, &file), code);
    }
    let mut uses = BTreeMap::<_, BTreeSet<_>>::new();
    for (user, code) in &modules {
        for path in paths_in(user, code) {
            let shared = user
                .iter()
                .zip(&path)
                .take_while(|(one, other)| one == other)
                .count();
            if shared == user.len() || shared == path.len() || path[shared].is_empty() {
                continue;
            }
            let parent = &user[..shared];
            let used = [parent, &[child_behind(&path[shared], &modules[parent])]].concat();
            if modules.contains_key(&used) && used != user[..=shared] {
                uses.entry(user[..=shared].join("::"))
                    .or_default()
                    .insert(used.join("::"));
            }
        }
    }
    uses
}

#[test]
fn no_modules_use_each_other_in_a_circle() {
    let mut circles = Vec::new();
    for source in crates() {
        let mut uses = uses_between_siblings(&source);
        // What is left when no more can be taken off either end is in a circle.
        while let Some(free) = uses
            .keys()
            .find(|module| {
                !uses[*module].iter().any(|used| uses.contains_key(used))
                    || !uses.values().any(|used| used.contains(*module))
            })
            .cloned()
        {
            uses.remove(&free);
        }
        if !uses.is_empty() {
            circles.push(format!("{}: {uses:?}", source.display()));
        }
    }
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}

#[test]
fn a_type_that_other_modules_see_has_a_name_of_its_own() {
    let types = Regex::new(r"(?m)^pub(?:\(crate\))? (?:struct|enum|trait|type) (\w+)").unwrap();
    let mut names = Vec::new();
    // The Python classes take the names of the types that they wrap.
    for source in crates()
        .iter()
        .filter(|source| !source.ends_with("python/src"))
    {
        for (_, code) in sources(source) {
            names.extend(types.captures_iter(&code).map(|found| found[1].to_owned()));
        }
    }
    let repeated = names
        .iter()
        .filter(|name| *name != "Error")
        .duplicates()
        .collect_vec();
    assert!(repeated.is_empty(), "{repeated:?}");
}

#[test]
fn the_engine_revision_is_raised_with_its_tables_and_its_locked_verdicts() {
    let mut files = root()
        .join("crates/guard-core/tests/guard/snapshots")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect_vec();
    files.retain(|file| file.to_string_lossy().contains("catalogue"));
    files.sort();
    files.extend(
        ["words", "units"].map(|table| root().join(format!("crates/claims/src/{table}.tsv"))),
    );
    let mut hash = Sha256::new();
    for file in files {
        hash.update(fs::read(file).unwrap());
    }
    assert_eq!(
        (
            guard_core::ENGINE_REVISION,
            &*hex::encode(&hash.finalize()[..8])
        ),
        (2, "7460872d6584dc2c"),
        "if a verdict may change, raise ENGINE_REVISION, once for each release; then put the new hash here"
    );
}
