//! Which releases of TensorFlow write each GraphDef version.

/// A version, with the first and the last release that wrote it. Since 1.14 the number has risen nearly every day, so
/// most numbers belong to nightly builds. It did not always rise from one release to the next.
const RELEASES: &[(i32, &str, &str)] = &[
    (21, "1.0", "1.1"),
    (22, "1.2", "1.2"),
    (24, "1.3", "1.5"),
    (26, "1.6", "1.10"),
    (27, "1.11", "1.13"),
    (38, "1.14", "1.14"),
    (119, "2.0", "2.0"),
    (134, "1.15", "1.15"),
    (175, "2.1", "2.2"),
    (440, "2.3", "2.3"),
    (561, "2.4", "2.4"),
    (716, "2.5", "2.5"),
    (808, "2.6", "2.6"),
    (898, "2.7", "2.7"),
    (987, "2.8", "2.8"),
    (1087, "2.9", "2.9"),
    (1205, "2.10", "2.10"),
    (1286, "2.11", "2.11"),
    (1395, "2.12", "2.12"),
    (1482, "2.13", "2.13"),
    (1575, "2.14", "2.14"),
    (1645, "2.15", "2.15"),
    (1766, "2.16", "2.16"),
    (1882, "2.17", "2.17"),
    (1994, "2.18", "2.18"),
    (2129, "2.19", "2.19"),
    (2288, "2.20", "2.20"),
    (2474, "2.21", "2.22"),
];

/// `GraphDef version 1395 (TensorFlow 2.12)`. Version 0 is also what a file has whose writer left the version out.
pub fn describe(producer: i32) -> String {
    let next = RELEASES.partition_point(|release| release.0 < producer);
    let release = match (next.checked_sub(1).map(|at| RELEASES[at].2), RELEASES.get(next)) {
        _ if producer <= 0 => return format!("GraphDef version {producer}"),
        (_, Some(&(version, first, last))) if version == producer && first == last => first.to_owned(),
        (_, Some(&(version, first, last))) if version == producer => format!("{first} to {last}"),
        (Some(before), Some((_, after, _))) => format!("between {before} and {after}"),
        (Some(before), None) => format!("after {before}"),
        (None, _) => format!("before {}", RELEASES[0].1),
    };
    format!("GraphDef version {producer} (TensorFlow {release})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_names_its_release_or_those_around_it() {
        let release = |producer| describe(producer).split_once(" (TensorFlow ").map(|parts| parts.1.replace(')', ""));
        let expected = ["before 1.0", "1.0 to 1.1", "2.3", "between 2.8 and 2.9", "after 2.22"];
        assert_eq!([15, 21, 440, 1054, 9000].map(|producer| release(producer).unwrap()), expected);
        assert_eq!(describe(0), "GraphDef version 0");
        assert!(RELEASES.is_sorted_by_key(|release| release.0));
    }
}
