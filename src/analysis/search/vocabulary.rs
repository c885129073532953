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

/// Words for what a tensor holds, which leave the purpose to another word: `input image`, `predicted class`.
const CONTENTS: &[&str] = &[
    "images",
    "img",
    "pictures",
    "pixels",
    "audio",
    "sound",
    "texts",
    "tokens",
    "words",
    "features",
    "data",
    "batch",
    "placeholders",
    "classes",
    "scores",
    "values",
    "vectors",
    "last",
    "first",
    "total",
    "network",
    "graph",
];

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
    /// Other words say more than fillers do: `final output`, `input image`.
    pub is_phrase: bool,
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

    /// What two words mean together, if they agree. `output labels` are predicted, and `input labels` are fed.
    fn with(self, other: Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self),
            (Self::Output, Self::Labels) | (Self::Labels, Self::Output) => Some(Self::Output),
            (Self::Input, Self::Labels) | (Self::Labels, Self::Input) => Some(Self::Labels),
            (Self::Input, _) | (_, Self::Input) => None,
            (Self::Output, narrower) | (narrower, Self::Output) => Some(narrower),
            _ => None,
        }
    }
}

impl Wish {
    /// `words` are in lower case. At least one must be in the vocabulary, and the others fillers or contents.
    pub fn of(words: &[String]) -> Option<Self> {
        let parts = words.iter().flat_map(|word| word.split(['_', '-'])).filter(|part| !part.is_empty());
        let (mut wish, mut is_phrase) = (None::<Self>, false);
        for part in parts.filter(|part| !is_filler(part)) {
            // The last word may be one that is still being typed.
            let may_be_begun = wish.is_some() && words.len() > 1;
            let is_among = |known: &[&str]| known.iter().any(|known| may_be_begun && starts(known, part));
            let is_content = CONTENTS.iter().any(|known| is_singular_or_plural(known, part));
            match Self::of_word(part) {
                _ if is_among(FILLERS) => {}
                _ if is_content || is_among(CONTENTS) => is_phrase = true,
                next if wish.is_none() => wish = Some(next?),
                next => (wish, is_phrase) = (Some(wish?.with(next?)?), true),
            }
        }
        Some(Self { is_phrase, ..wish? })
    }

    fn of_word(typed: &str) -> Option<Self> {
        let word = without_glued_filler(typed);
        let meaning = |fits: fn(&str, &str) -> bool| {
            WORDS.iter().find(|(_, known)| known.iter().any(|known| fits(known, word))).map(|row| row.0)
        };
        let (purpose, has_slip) = match meaning(is_start) {
            Some(purpose) => (purpose, false),
            None => (meaning(is_slipped_start)?, true),
        };
        Some(Self { purpose, word: word.to_owned(), has_slip, is_phrase: false })
    }

    fn with(self, next: Self) -> Option<Self> {
        Some(Self { purpose: self.purpose.with(next.purpose)?, has_slip: self.has_slip || next.has_slip, ..self })
    }

    /// Whether it can hardly mean anything else, as a slip or only three letters can.
    pub fn is_plain(&self) -> bool {
        !self.has_slip && self.word.len() > SHORTEST_START
    }
}

fn is_singular_or_plural(plural: &str, typed: &str) -> bool {
    plural
        .strip_prefix(typed)
        .is_some_and(|ending| ending.is_empty() || ending == if typed.ends_with('s') { "es" } else { "s" })
}

pub fn is_filler(word: &str) -> bool {
    FILLERS.iter().any(|filler| is_singular_or_plural(filler, word))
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
    fn the_most_telling_word_of_a_phrase_counts() {
        let expected = [
            ("final output,predicted class,predicted labels,output scor", Purpose::Output),
            ("input image,image input,input_data", Purpose::Input),
            ("output probabilities,class probs,name of the output prob", Purpose::Probabilities),
            ("total loss,final loss", Purpose::Loss),
            ("input labels", Purpose::Labels),
        ];
        for (texts, purpose) in expected {
            texts.split(',').for_each(|text| assert_eq!(wish(text), Some((purpose, false)), "{text}"));
        }
        assert_eq!([wish("input output"), wish("logits loss"), wish("image"), wish("image data")], [None; 4]);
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
