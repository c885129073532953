//! The order of the results.

/// How a result was found. Every result of one tier comes before every result of the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// The query spells its name, perhaps under an import prefix or inside a pasted message.
    Exact,
    /// The query is a word for what it is: `out`, `logits`, `input tensor`.
    Purpose,
    /// It is an input or an output, and its name, op or signature key holds every word.
    Interface,
    /// Its name or its op holds every word.
    #[default]
    Name,
    /// Its name has the letters of some word only with others between them: `cnv2` in `conv2`.
    Scattered,
    /// It matches once a slip is forgiven: `sofmtax`.
    Near,
}

/// How a word lies in a name, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It runs from one slash to the next, or to an end of the name.
    WholePart,
    WordStart,
    MidWord,
    OpOnly,
}

/// Lower is better, field by field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub tier: Tier,
    /// It is in a function that the signature does not run, most likely as a copy of a node that it does.
    pub is_in_other_trace: bool,
    /// The query covers only a part of the name.
    pub is_partial: bool,
    pub standing: Standing,
    /// No word is in the last part of the name, or starts the op.
    pub only_in_scopes: bool,
    /// The sum over the words of their [`Fit`] or, for scattered letters, of the gaps between them.
    pub looseness: u8,
    pub is_scope: bool,
    pub length: u16,
}

/// What a node is to the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    InputOrOutput,
    #[default]
    Model,
    /// An argument, a handle or a call around a model that lies in a function.
    Plumbing,
    /// A gradient, a saver, or anything else that is not the model itself.
    Machinery,
}

impl Rank {
    /// For a tier whose results keep the order in which they were found.
    pub fn first_of(tier: Tier) -> Self {
        Self { tier, standing: Standing::InputOrOutput, ..Self::default() }
    }

    /// Equally good matches among the inputs and outputs stay in their order of likelihood, whatever their length.
    pub fn of_interface(self) -> Self {
        let tier = if self.tier == Tier::Name { Tier::Interface } else { self.tier };
        Self { tier, standing: Standing::InputOrOutput, length: 0, ..self }
    }
}
