//! The words that people use for what they want, when they do not know its name.

use super::slip;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Output,
    Input,
    Logits,
    Probabilities,
    Loss,
    Labels,
}

/// Plurals, so that the singular is a start of each. Where two rows fit what is typed, the earlier wins.
const WORDS: &[(Purpose, &[&str])] = &[
    (
        Purpose::Output,
        &["outputs", "outs", "predictions", "predicted", "preds", "results", "fetches", "final", "answers"],
    ),
    (Purpose::Input, &["inputs", "ins", "feeds", "entry"]),
    (Purpose::Logits, &["logits"]),
    (Purpose::Probabilities, &["probabilities", "probability", "probs", "probas", "confidences"]),
    (Purpose::Loss, &["losses", "costs", "objective"]),
    (Purpose::Labels, &["labels", "targets", "truth", "groundtruth"]),
];

/// Words that may stand around those above, and add nothing: `name of the output node`.
const FILLERS: &[&str] =
    &["nodes", "tensors", "names", "ops", "layers", "arrays", "operations", "the", "of", "model", "main", "ground"];

/// Fewer letters start too many names.
const SHORTEST_START: usize = 3;
/// A shorter start of a word, with a slip, is as likely another word: `relu` is not `resu`.
const SHORTEST_SLIPPED_START: usize = 5;

/// What a query asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wish {
    pub purpose: Purpose,
    /// The word that says so, as typed.
    pub word: String,
    pub has_slip: bool,
}

impl Purpose {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Output => "output",
            Self::Input => "input",
            Self::Logits => "logits",
            Self::Probabilities => "probabilities",
            Self::Loss => "loss",
            Self::Labels => "labels",
        }
    }
}

impl Wish {
    /// `words` are in lower case. One must be in the vocabulary, and the others fillers.
    pub fn of(words: &[String]) -> Option<Self> {
        let parts = words.iter().flat_map(|word| word.split(['_', '-'])).filter(|part| !part.is_empty());
        let mut telling = parts.filter(|part| !is_filler(part));
        let word = without_glued_filler(telling.next()?);
        // The last word may be a filler that is still being typed.
        let is_begun_filler = |part: &str| words.len() > 1 && FILLERS.iter().any(|filler| starts(filler, part));
        if !telling.all(is_begun_filler) {
            return None;
        }
        let meaning = |fits: fn(&str, &str) -> bool| {
            WORDS.iter().find(|(_, known)| known.iter().any(|known| fits(known, word))).map(|row| row.0)
        };
        let (purpose, has_slip) = match meaning(is_start) {
            Some(purpose) => (purpose, false),
            None => (meaning(is_slipped_start)?, true),
        };
        Some(Self { purpose, word: word.to_owned(), has_slip })
    }
}

pub fn is_filler(word: &str) -> bool {
    FILLERS.iter().any(|filler| *filler == word || filler.strip_suffix('s') == Some(word))
}

/// `output` for `outputnode`.
fn without_glued_filler(word: &str) -> &str {
    let plural = word.strip_suffix('s').unwrap_or(word);
    let stem = ["node", "tensor", "name"].iter().find_map(|filler| plural.strip_suffix(filler));
    stem.filter(|stem| stem.len() >= SHORTEST_START).unwrap_or(word)
}

fn starts(known: &str, typed: &str) -> bool {
    known.starts_with(typed)
        || typed.len() >= slip::SHORTEST_WORD && slip::length_at_start(known.as_bytes(), typed.as_bytes()).is_some()
}

fn is_start(known: &str, typed: &str) -> bool {
    known.starts_with(typed) && (typed.len() >= SHORTEST_START || typed.len() + 1 == known.len())
}

fn is_slipped_start(known: &str, typed: &str) -> bool {
    let singular = known.strip_suffix("ses").map_or(known.len() - 1, |stem| stem.len() + 1);
    let Some(length) = slip::length_at_start(known.as_bytes(), typed.as_bytes()) else { return false };
    // Swapped letters are seldom another word, however few there are.
    let is_swap = typed.len() == length && typed.bytes().all(|letter| known.as_bytes()[..length].contains(&letter));
    let is_whole = length >= singular;
    match typed.len() {
        SHORTEST_SLIPPED_START.. => true,
        slip::SHORTEST_WORD => is_whole || is_swap,
        SHORTEST_START => is_whole && is_swap,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wish(text: &str) -> Option<(Purpose, bool)> {
        Wish::of(&text.split(' ').map(str::to_owned).collect::<Vec<_>>()).map(|wish| (wish.purpose, wish.has_slip))
    }

    #[test]
    fn a_word_is_known_from_its_first_letters_and_among_fillers() {
        let outputs =
            "out,outp,pred,result,output node,output no,output tensro,output_node_names,outputnode,final layer";
        for text in outputs.split(',').chain(["name of the output"]) {
            assert_eq!(wish(text), Some((Purpose::Output, false)), "{text}");
        }
        assert_eq!(wish("in"), Some((Purpose::Input, false)));
        assert_eq!(wish("ground truth"), Some((Purpose::Labels, false)));
    }

    #[test]
    fn one_slip_is_forgiven() {
        for text in ["ouput", "otu", "outptu node", "predcition", "reslut"] {
            assert_eq!(wish(text), Some((Purpose::Output, true)), "{text}");
        }
        assert_eq!([wish("inptu"), wish("imput"), wish("inut")], [Some((Purpose::Input, true)); 3]);
        assert_eq!(wish("lsos"), Some((Purpose::Loss, true)));
    }

    #[test]
    fn other_words_are_left_to_the_names() {
        for text in ["re", "relu", "output bias", "output_1", "out/add", "node", "init", "conv"] {
            assert_eq!(wish(text), None, "{text}");
        }
    }
}
