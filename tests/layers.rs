//! The rules on imports: a module imports only from those that `src/lib.rs` lists before it, and no two files import
//! each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Files that do import each other. Only true recursion is a reason to add a pair.
const TIED: &[(&str, &str)] = &[
    // True recursion: the walk of a graph walks the functions that it calls.
    ("analysis::shapes::engine", "analysis::shapes::walk"),
    // Retyping a call retypes the body of its function.
    ("rewrite::freeze::functions", "rewrite::freeze::retype"),
];

/// A path from the root of the crate, such as `["model", "graph", "Edge"]`.
type ItemPath = Vec<String>;

#[derive(Default)]
struct Module {
    /// What it names, but for what it only passes on with `pub use`.
    imports: Vec<ItemPath>,
    /// What it brings into scope with `use`, which others may then name through it.
    uses: Vec<ItemPath>,
}

fn rust_files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flatten().flat_map(|entry| rust_files(entry.path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|ending| ending == "rs").then_some(path)),
    }
}

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Every file but the tests, by its path as a module.
fn modules() -> BTreeMap<ItemPath, Module> {
    let mut files = BTreeMap::new();
    for file in rust_files(src()) {
        let inner = file.strip_prefix(src()).expect("it lies in src").with_extension("");
        let path: ItemPath = inner.iter().map(|part| part.to_string_lossy().into()).filter(|it| it != "mod").collect();
        if !path.iter().any(|part| part == "tests") {
            files.insert(path, fs::read_to_string(file).expect("the file is text"));
        }
    }
    files.iter().map(|(path, text)| (path.clone(), read_module(path, text))).collect()
}

fn read_module(own: &[String], text: &str) -> Module {
    // In a module within the file, `super` is the file itself.
    let is_skipped = |line: &str| line.trim_start().starts_with("//") || line.starts_with("    use super::");
    let lines = text.lines().take_while(|line| !line.ends_with("mod tests {"));
    let code: Vec<_> = lines.filter(|line| !is_skipped(line)).collect();
    let code = code.join("\n");
    let tokens = tokens(&code);
    let (mut module, mut rest, mut is_use, mut is_public) = (Module::default(), &tokens[..], false, false);
    while !rest.is_empty() {
        match rest {
            ["pub", "use", ..] | ["pub", "(", _, ")", "use", ..] => is_public = true,
            ["use", ..] => is_use = true,
            [";", ..] => (is_use, is_public) = (false, false),
            [_, "::", ..] => {
                let paths = expand(&mut rest, &[]).into_iter().map(|path| from_root(own, &path));
                for path in paths {
                    module.uses.extend(is_use.then(|| path.clone()));
                    module.imports.extend((!is_public).then_some(path));
                }
                continue;
            }
            _ => {}
        }
        rest = &rest[1..];
    }
    module
}

/// Words, `::`, and single marks.
fn tokens(code: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), code.trim_start());
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
        let (token, after) = rest.split_at(if rest.starts_with("::") { 2 } else { word.max(first.len_utf8()) });
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

/// Takes one path off `tokens`, and spells out its groups: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn expand<'a>(tokens: &mut &[&'a str], start: &[&'a str]) -> Vec<Vec<&'a str>> {
    let Some(&first) = tokens.split_off_first() else { return Vec::new() };
    if first != "{" {
        let path = [start, &[first]].concat();
        let goes_on = tokens.first() == Some(&"::");
        *tokens = &tokens[usize::from(goes_on)..];
        return if goes_on { expand(tokens, &path) } else { vec![path] };
    }
    let mut paths = Vec::new();
    loop {
        match *tokens {
            [] => return paths,
            ["}", after @ ..] => {
                *tokens = after;
                return paths;
            }
            [",", after @ ..] | ["as", _, after @ ..] => *tokens = after,
            _ => paths.extend(expand(tokens, start)),
        }
    }
}

fn from_root(own: &[String], path: &[&str]) -> ItemPath {
    let mut whole = own.to_vec();
    for &part in path {
        match part {
            "crate" => whole.clear(),
            "super" => drop(whole.pop()),
            "self" => {}
            _ => whole.push(part.to_owned()),
        }
    }
    whole
}

/// The file that defines an item, past any that only pass it on.
fn home<'a>(modules: &'a BTreeMap<ItemPath, Module>, item: &[String]) -> Option<&'a ItemPath> {
    let (path, module) = (1..=item.len()).rev().find_map(|length| modules.get_key_value(&item[..length]))?;
    let passed_on = module.uses.iter().find(|used| used.last() == item.get(path.len()) && !item.starts_with(used));
    passed_on.and_then(|used| home(modules, used)).or(Some(path))
}

#[test]
fn grouped_and_relative_imports_are_seen() {
    let code = "use crate::{cli::{self, out as o}, tui};\nfn f() { super::super::rewrite::plan() }";
    let module = read_module(&["format".into(), "graph".into()], code);
    let paths: Vec<_> = module.imports.iter().map(|path| path.join("::")).collect();
    assert_eq!(paths, ["cli", "cli::out", "tui", "rewrite::plan"]);
}

#[test]
fn imports_point_one_way() {
    let lib = fs::read_to_string(src().join("lib.rs")).unwrap();
    let layers: Vec<_> = lib.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';')).collect();
    assert!(layers.len() > 8);
    let layer_of = |path: &ItemPath| layers.iter().position(|layer| path.first().is_some_and(|first| first == layer));
    for (path, module) in modules().iter().filter(|(path, _)| layer_of(path).is_some()) {
        for item in module.imports.iter().chain(&module.uses) {
            assert!(layer_of(item) <= layer_of(path), "{} imports {}", path.join("::"), item.join("::"));
        }
    }
}

fn mutual_imports() -> Vec<(String, String)> {
    let modules = modules();
    let mut imports = BTreeSet::new();
    for (path, module) in &modules {
        let homes = module.imports.iter().filter_map(|item| home(&modules, item));
        imports.extend(homes.map(|home| (path.join("::"), home.join("::"))));
    }
    let is_mutual = |(one, other): &&(String, String)| one < other && imports.contains(&(other.clone(), one.clone()));
    imports.iter().filter(is_mutual).cloned().collect()
}

fn is_within(inner: &str, outer: &str) -> bool {
    inner.starts_with(&format!("{outer}::"))
}

/// A module's own parts may use the types that it defines.
#[test]
fn no_two_files_import_each_other() {
    let mut mutual = mutual_imports();
    mutual.retain(|(one, other)| !is_within(other, one) && !TIED.contains(&(one, other)));
    assert!(mutual.is_empty(), "these import each other: {mutual:#?}");
}

/// Everything else asks the registry, so that teaching tftui an op takes no search through the code.
#[test]
fn only_the_tables_and_the_readers_tell_ops_by_name() {
    let homes = ["ops", "operation", "format", "analysis/shapes/rules", "run/dialects"].map(|home| src().join(home));
    let table = fs::read_to_string(src().join("../assets/ops.pbtxt")).unwrap();
    let ops: BTreeSet<_> = table.lines().filter_map(|line| line.split('"').nth(1)).collect();
    assert!(ops.contains("Conv2D"));
    for file in rust_files(src()).iter().filter(|file| !homes.iter().any(|home| file.starts_with(home))) {
        let text = fs::read_to_string(file).unwrap();
        let is_test = file.strip_prefix(src()).unwrap().to_string_lossy().contains("tests");
        for line in text.lines().take_while(|line| !is_test && !line.ends_with("mod tests {")) {
            let names_op = line.split('"').skip(1).step_by(2).any(|text| ops.contains(text));
            assert!(!(names_op && line.contains("op()")), "{}: {line}", file.display());
        }
    }
}
