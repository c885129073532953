//! Completing a path, as a shell does.

use std::path::Path;

use crate::sorting::Arrange;
use crate::tui::save::typed_path;

/// A folder of images may hold millions, and a key must not wait for them.
const MOST_LISTED: usize = 20_000;

/// `typed` with what all the files that start so have in common, and the names of those files.
pub fn complete(typed: &str) -> (String, Vec<String>) {
    let (folder, start) = typed.split_at(typed.rfind(std::path::is_separator).map_or(0, |at| at + 1));
    let listed = std::fs::read_dir(Path::new(".").join(typed_path(folder)));
    let entries: Vec<_> = listed.into_iter().flatten().flatten().take(MOST_LISTED).collect();
    let fitting = entries.iter().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let is_wanted = name.starts_with(start) && (!name.starts_with('.') || !start.is_empty());
        is_wanted.then(|| if entry.path().is_dir() { name + "/" } else { name })
    });
    let mut names: Vec<_> = fitting.collect();
    names.arrange();
    let common = match names.first().zip(names.last()).filter(|_| entries.len() < MOST_LISTED) {
        Some((first, last)) => first.chars().zip(last.chars()).take_while(|(a, b)| a == b).map(|it| it.0).collect(),
        None => start.to_owned(),
    };
    (format!("{folder}{common}"), names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_grows_as_far_as_it_is_certain() {
        let folder = crate::testing::folder_with(&[("cat1.png", b""), ("cat2.png", b""), (".hidden", b"")]);
        std::fs::create_dir(folder.path().join("dogs")).unwrap();
        let path = |name: &str| format!("{}/{name}", folder.path().display());
        assert_eq!(complete(&path("c")), (path("cat"), vec!["cat1.png".into(), "cat2.png".into()]));
        assert_eq!(complete(&path("d")).0, path("dogs/"));
        assert_eq!(complete(&path("")).1.len(), 3);
        assert_eq!(complete(&path("owl")), (path("owl"), Vec::new()));
    }
}
