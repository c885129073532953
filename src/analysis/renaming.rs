//! Which key of a checkpoint holds a value that a graph asks for under another name.
//!
//! Names are compared from their ends, part by part, after the words that TensorFlow has changed over the years are
//! made the same. Two keys are paired only if neither has a rival, since a wrong pair restores without any error.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::Analysis;
use super::variables::{Route, Variable};
use crate::format::checkpoint::{OBJECT_GRAPH_KEY, Objects};
use crate::model::{Model, OBJECT_KEY_SUFFIX, WeightSource};
use crate::sorting::Arrange;
use crate::tensor::{DType, Shape};
use crate::text::first_few;

/// Each row has words for one thing, in lower case and without underscores.
const SYNONYMS: &[&[&str]] = &[
    &["kernel", "weights", "weight", "w", "matrix", "filter", "filters"],
    &["bias", "biases", "b"],
    &["gamma", "scale"],
    &["beta", "offset"],
    &["movingmean", "runningmean"],
    &["movingvariance", "runningvariance", "runningvar", "movingvar"],
    &["embeddings", "embedding"],
    &["depthwisekernel", "depthwiseweights"],
    &["pointwisekernel", "pointwiseweights"],
    &["dense", "fullyconnected"],
    &["conv2d", "conv"],
    &["batchnormalization", "batchnorm"],
    &["lstmcell", "basiclstmcell"],
];
/// A scope that recurrent cells had before TensorFlow 1.0.
const DROPPED_SCOPE: &str = "Linear";
/// Only this many parts at the end of a name are compared one by one.
const MAX_PARTS: usize = 32;
const MAX_CANDIDATES: usize = 3;

/// A key that a graph restores, or that a checkpoint has.
#[derive(Clone, Debug)]
pub struct Key {
    pub name: String,
    /// What Python called the variable behind the key of an object checkpoint.
    pub variable: Option<String>,
    pub dtype: Option<DType>,
    pub shape: Shape,
}

/// What stands for a wanted key that the checkpoint lacks. The numbers are indices of stored keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Match {
    Renamed(usize),
    /// The name fits, but the shape or the dtype does not.
    Reshaped(usize),
    /// Some of the keys that it could be. There may be none.
    Unsure(Vec<usize>),
}

pub struct Renaming {
    pub wanted: Vec<Key>,
    pub stored: Vec<Key>,
    /// By the index of each wanted key that is not stored.
    pub missing: BTreeMap<usize, Match>,
}

impl Key {
    /// `float32 [3, 4]`
    pub fn type_text(&self) -> String {
        format!("{} {}", self.dtype.map_or("?", DType::name), self.shape)
    }

    /// Whether `stored` could be restored in its place.
    pub fn takes(&self, stored: &Self) -> bool {
        self.dtype.is_none_or(|dtype| Some(dtype) == stored.dtype) && stored.shape.refines(&self.shape)
    }

    /// The keys of a model's checkpoint.
    pub fn stored_in(model: &Model) -> Vec<Self> {
        let objects = Objects::of(&model.weights);
        let names: HashMap<_, _> = objects.keys_by_python_name().into_iter().map(|(name, key)| (key, name)).collect();
        let stored = model.weights.iter().filter(|weight| weight.source == WeightSource::Checkpoint);
        stored
            .map(|weight| Self {
                name: weight.name.clone(),
                variable: names.get(weight.name.as_str()).map(|&name| name.to_owned()),
                dtype: Some(weight.tensor.dtype),
                shape: weight.tensor.shape(),
            })
            .collect()
    }

    /// The keys that a graph restores, each once. A checkpoint with no graph wants its own keys.
    pub fn wanted_by(analysis: &Analysis) -> Vec<Self> {
        let (model, variables) = (analysis.model(), analysis.variables().all());
        if variables.is_empty() {
            return Self::stored_in(model).into_iter().filter(|key| key.name != OBJECT_GRAPH_KEY).collect();
        }
        let has_saver = variables.iter().flat_map(|it| &it.binding).any(|binding| binding.route != Route::Name);
        let wanted = variables.iter().filter(|it| it.binding.is_some() || !(has_saver || it.local));
        let mut seen = HashSet::new();
        wanted.map(|variable| Self::of(model, variable)).filter(|key| seen.insert(key.name.clone())).collect()
    }

    /// A variable that nothing restores would be saved under its own name.
    pub fn of(model: &Model, variable: &Variable) -> Self {
        let (own, binding) = (model.node(variable.node).name(), variable.binding.as_ref());
        let name = binding.map_or(own, |binding| &binding.key).to_owned();
        let whole = binding.and_then(|binding| Some(Shape::of_sizes(&binding.part.as_ref()?.whole)));
        Self {
            variable: name.ends_with(OBJECT_KEY_SUFFIX).then(|| own.to_owned()),
            name,
            dtype: variable.dtype,
            shape: whole.unwrap_or_else(|| variable.shape.clone()),
        }
    }

    fn path(&self) -> &str {
        self.name.strip_suffix(OBJECT_KEY_SUFFIX).unwrap_or(&self.name)
    }
}

fn plain_parts(name: &str) -> Vec<String> {
    let parts = name.strip_suffix(":0").unwrap_or(name).split('/').filter(|part| *part != DROPPED_SCOPE);
    let plain = |part: &str| {
        // The number in `dense_1` is kept apart, or `conv1_1` would be `conv11`.
        let (word, number) = part.split_at(crate::format::names::unnumbered(part).map_or(part.len(), str::len));
        let word = word.to_lowercase().replace('_', "");
        SYNONYMS.iter().find(|row| row.contains(&word.as_str())).map_or(word.as_str(), |row| row[0]).to_owned() + number
    };
    parts.map(plain).collect()
}

/// One list of keys while it is being paired.
struct Side<'a> {
    keys: &'a [Key],
    parts: Vec<Vec<String>>,
    is_free: Vec<bool>,
}

impl<'a> Side<'a> {
    fn new(keys: &'a [Key], others: &[Key]) -> Self {
        let taken: HashSet<&str> = others.iter().map(|key| key.name.as_str()).collect();
        let is_free = keys.iter().map(|key| !taken.contains(key.name.as_str()) && key.name != OBJECT_GRAPH_KEY);
        Self { keys, parts: Vec::new(), is_free: is_free.collect() }
    }

    fn spell(&mut self, name: fn(&Key) -> &str) {
        self.parts = self.keys.iter().map(|key| plain_parts(name(key))).collect();
    }
}

/// Which keys a round of pairing takes to be the same.
#[derive(Clone, Copy)]
struct Likeness {
    /// How many parts at the end agree. `None` is all of them.
    parts: Option<usize>,
    same_type: bool,
}

/// The wanted and the stored keys, free or not, that are alike.
fn groups(sides: &[Side<'_>; 2], Likeness { parts: length, same_type }: Likeness) -> Vec<[Vec<usize>; 2]> {
    let mut groups: HashMap<_, [Vec<usize>; 2]> = HashMap::new();
    for (which, side) in sides.iter().enumerate() {
        for (at, (key, parts)) in side.keys.iter().zip(&side.parts).enumerate() {
            if let Some(start) = parts.len().checked_sub(length.unwrap_or(parts.len())) {
                let of_type = same_type.then_some((key.dtype, &key.shape));
                groups.entry((&parts[start..], of_type)).or_default()[which].push(at);
            }
        }
    }
    groups.into_values().collect()
}

/// The pairs that have no free rival, where one name is the end of the other. Where both have scopes of their own, a
/// rival counts even if it is taken: `dense_2` is not `dense` just because both sides have a `dense_1`.
fn sure_pairs(sides: &[Side<'_>; 2], likeness: Likeness) -> Vec<[usize; 2]> {
    let pair = |group: [Vec<usize>; 2]| {
        let [wanted, stored] = [0, 1].map(|which| {
            let mut free = group[which].iter().filter(|&&at| sides[which].is_free[at]);
            free.next().filter(|_| free.next().is_none()).copied()
        });
        let pair = [wanted?, stored?];
        let is_whole = |which: usize| likeness.parts.is_none_or(|parts| sides[which].parts[pair[which]].len() == parts);
        let is_alone = likeness.same_type && group.iter().all(|side| side.len() == 1);
        (is_whole(0) || is_whole(1) || is_alone).then_some(pair)
    };
    groups(sides, likeness).into_iter().filter_map(pair).collect()
}

impl Renaming {
    pub fn new(wanted: Vec<Key>, stored: Vec<Key>) -> Self {
        let mut sides = [Side::new(&wanted, &stored), Side::new(&stored, &wanted)];
        let mut missing = BTreeMap::new();
        let by_variable: fn(&Key) -> &str = |key| key.variable.as_deref().unwrap_or(key.path());
        for (same_type, name) in [(true, by_variable), (true, Key::path), (false, by_variable), (false, Key::path)] {
            if !sides.iter().all(|side| side.is_free.contains(&true)) {
                break;
            }
            sides.iter_mut().for_each(|side| side.spell(name));
            let longest = sides[0].parts.iter().map(Vec::len).max().unwrap_or(0).min(MAX_PARTS);
            for parts in std::iter::once(None).chain((1..=longest).rev().map(Some)) {
                for [ours, theirs] in sure_pairs(&sides, Likeness { parts, same_type }) {
                    (sides[0].is_free[ours], sides[1].is_free[theirs]) = (false, false);
                    let fits = wanted[ours].takes(&stored[theirs]);
                    missing.insert(ours, if fits { Match::Renamed(theirs) } else { Match::Reshaped(theirs) });
                }
            }
        }
        sides.iter_mut().for_each(|side| side.spell(Key::path));
        for [ours, theirs] in groups(&sides, Likeness { parts: Some(1), same_type: true }) {
            let free: Vec<_> = theirs.into_iter().filter(|&at| sides[1].is_free[at]).take(MAX_CANDIDATES).collect();
            missing.extend(
                ours.into_iter().filter(|&at| sides[0].is_free[at]).map(|at| (at, Match::Unsure(free.clone()))),
            );
        }
        Self { wanted, stored, missing }
    }

    /// The stored key and the wanted one, for each pair that is sure.
    pub fn renamed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.missing.iter().filter_map(|(&wanted, found)| match found {
            Match::Renamed(stored) => Some((self.stored[*stored].name.as_str(), self.wanted[wanted].name.as_str())),
            Match::Reshaped(_) | Match::Unsure(_) => None,
        })
    }

    /// What the checkpoint has in place of a missing key, as a clause.
    pub fn explain(&self, wanted: usize) -> Option<String> {
        Some(match self.missing.get(&wanted)? {
            Match::Renamed(stored) => format!("it has {}, of the same dtype and shape", self.stored[*stored].name),
            Match::Reshaped(stored) => {
                let (stored, wanted) = (&self.stored[*stored], self.wanted[wanted].type_text());
                format!("it has {}, but as {}, where the graph wants {wanted}", stored.name, stored.type_text())
            }
            Match::Unsure(stored) if stored.is_empty() => return None,
            Match::Unsure(stored) => {
                let names: Vec<_> = stored.iter().map(|&at| self.stored[at].name.as_str()).collect();
                format!("it could be {}, but the names do not tell", names.join(" or "))
            }
        })
    }

    /// What the sure pairs have in common, the most frequent first: `the scope net/ was added, weights became kernel`.
    pub fn describe(&self) -> String {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for change in self.renamed().flat_map(|(old, new)| changes(old, new)) {
            *counts.entry(change).or_default() += 1;
        }
        let mut changes: Vec<_> = counts.into_iter().collect();
        changes.arrange_by_key(|change| std::cmp::Reverse(change.1));
        first_few(changes.iter().map(|change| &change.0), changes.len())
    }
}

fn changes(old: &str, new: &str) -> Vec<String> {
    if old.ends_with(OBJECT_KEY_SUFFIX) != new.ends_with(OBJECT_KEY_SUFFIX) {
        return vec!["one side names variables, and the other the paths to objects".to_owned()];
    }
    let [mut old, mut new] = [old, new].map(|name| name.split('/').collect::<Vec<_>>());
    let mut changes = Vec::new();
    while let (Some(&ours), Some(&theirs)) = (old.last(), new.last())
        && (old.len() == new.len() || plain_parts(ours) == plain_parts(theirs))
    {
        changes.extend((ours != theirs).then(|| format!("{ours} became {theirs}")));
        (_, _) = (old.pop(), new.pop());
    }
    let (old, new) = (old.join("/"), new.join("/"));
    changes.extend(match (old.is_empty(), new.is_empty()) {
        (true, true) => None,
        (true, false) => Some(format!("the scope {new}/ was added")),
        (false, true) => Some(format!("the scope {old}/ was lost")),
        (false, false) => Some(format!("the scope {old}/ became {new}/")),
    });
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A key is a vector of 2, or of the size after its name.
    fn renaming(wanted: &str, stored: &str) -> Renaming {
        let key = |word: &str| {
            let (name, size) = word.split_once('=').unwrap_or((word, "2"));
            let shape = Shape::new([size.parse().unwrap()]);
            Key { name: name.to_owned(), variable: None, dtype: Some(DType::Float32), shape }
        };
        Renaming::new(wanted.split(' ').map(key).collect(), stored.split(' ').map(key).collect())
    }

    fn pairs(wanted: &str, stored: &str) -> Vec<String> {
        renaming(wanted, stored).renamed().map(|(old, new)| format!("{old}>{new}")).collect()
    }

    #[test]
    fn scopes_may_be_added_lost_or_changed() {
        assert_eq!(pairs("m/c/w m/b/c/w", "c/w b/c/w c/w/Adam"), ["c/w>m/c/w", "b/c/w>m/b/c/w"]);
        assert_eq!(pairs("a/w b/w", "net/b/w net/a/w"), ["net/a/w>a/w", "net/b/w>b/w"]);
        assert_eq!(pairs("new/a/w new/b/w", "old/a/w old/b/w"), ["old/a/w>new/a/w", "old/b/w>new/b/w"]);
        assert_eq!(renaming("m/a/w m/b/kernel", "a/w b/W").describe(), "the scope m/ was added, W became kernel");
    }

    #[test]
    fn the_words_of_older_releases_are_known() {
        let old = "RNN/BasicLSTMCell/Linear/Matrix";
        assert_eq!(pairs("rnn/basic_lstm_cell/kernel", old), [format!("{old}>rnn/basic_lstm_cell/kernel")]);
        assert_eq!(pairs("dense_1/bias", "fully_connected/biases fully_connected_1/biases").len(), 1);
    }

    #[test]
    fn a_key_with_a_rival_is_not_paired() {
        assert_eq!(renaming("a/w", "online/a/w target/a/w").missing[&0], Match::Unsure(vec![0, 1]));
        assert_eq!(renaming("online/w target/w", "w").missing[&1], Match::Unsure(vec![0]));
        assert!(pairs("dense_1/kernel dense_2/kernel", "dense/kernel dense_1/kernel").is_empty());
        assert!(pairs("conv1_1/w conv2/w", "conv11/w conv3/w").is_empty());
    }

    #[test]
    fn another_shape_is_told_and_not_paired() {
        let found = renaming("net/head/w=5 net/body/w", "head/w body/w");
        assert_eq!(found.explain(0).unwrap(), "it has head/w, but as float32 [2], where the graph wants float32 [5]");
        assert_eq!(found.renamed().collect::<Vec<_>>(), [("body/w", "net/body/w")]);
    }
}
