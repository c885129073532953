//! What a model of the list is, before it is opened.

use ratatui::text::{Line, Span};

use crate::analysis::interface::{End, outputs_title};
use crate::analysis::{Analysis, overview};
use crate::error::{Error, Hint};
use crate::format::{self, Form, Listed, OpenOptions};

use crate::tui::theme;
use crate::tui::widgets::{Columns, span, tensor_type, wrapped};

const SHOWN_ENDS: usize = 6;
/// A larger archive would keep the machine busy for a row that the cursor only passes.
const MAX_ARCHIVE_BYTES: u64 = 32 << 20;
const LABEL_WIDTH: usize = 15;

/// A name, and its dtype and shape.
type Tensor = (String, Vec<Span<'static>>);

pub enum Preview {
    Model { ends: Vec<(&'static str, Vec<Tensor>)>, facts: Vec<(&'static str, String)> },
    Remark(String),
    Fault(Error),
}

impl Preview {
    /// It reads the model, so it belongs in a job.
    pub fn of(listed: &Listed) -> Self {
        if listed.form == Form::Archive && listed.member.length() > MAX_ARCHIVE_BYTES {
            return Self::Remark("A large archive. Enter looks into it.".to_owned());
        }
        let analysis = match format::open_member(&listed.member, &OpenOptions::default()) {
            Ok(model) => Analysis::new(model),
            Err(error) if error.hints.contains(&Hint::ChooseModel) => {
                return Self::Remark(format!("{}. Enter lists them.", error.cause));
            }
            Err(error) => return Self::Fault(error),
        };
        let (model, interface) = (analysis.model(), analysis.interface());
        let described = |end: &End| {
            let output = model.output(end.tensor);
            let shape =
                analysis.shapes_if_quick().map_or_else(|| output.stored_shape(), |shapes| shapes.of(end.tensor));
            let stated = model.main_signature().into_iter().flat_map(|it| it.inputs.iter().chain(&it.outputs));
            let key = stated.into_iter().find(|it| it.output == Some(end.tensor)).map(|it| it.key.clone());
            (key.unwrap_or_else(|| output.label()), tensor_type(output.dtype(), &shape))
        };
        let side = |ends: &[End]| ends.iter().filter(|end| end.is_main).take(SHOWN_ENDS + 1).map(described).collect();
        let mut facts = overview::facts(model, Some(analysis.parameters()));
        facts.retain(|fact| !matches!(fact.0, "File" | "Checkpoint"));
        facts.splice(..0, model.origin.partial.iter().map(|fault| ("Partial", fault.cause.clone())));
        Self::Model {
            ends: vec![("Inputs", side(&interface.inputs)), (outputs_title(model), side(&interface.outputs))],
            facts,
        }
    }

    pub fn lines(&self, width: usize) -> Vec<Line<'static>> {
        let (ends, facts) = match self {
            Self::Remark(text) => return wrapped(text, width, theme::PLAIN),
            Self::Fault(error) => return wrapped(&crate::tui::hints::explain(error), width, theme::ERROR),
            Self::Model { ends, facts } => (ends, facts),
        };
        let mut lines = Vec::new();
        for (title, tensors) in ends.iter().filter(|side| !side.1.is_empty()) {
            lines.push(span(title, theme::HEADING).into());
            for (name, kind) in tensors.iter().take(SHOWN_ENDS) {
                let named = Columns::new(width).text("  ", theme::PLAIN).name(name, theme::STRONG);
                match named.has_room_for(kind) {
                    true => lines.push(named.fact(0, kind.clone()).line()),
                    false => lines.extend([named.line(), Columns::new(width).fact(4, kind.clone()).line()]),
                }
            }
            lines.extend((tensors.len() > SHOWN_ENDS).then(|| span("  and more", theme::FAINT).into()));
            lines.push(Line::default());
        }
        lines.push(span("Model", theme::HEADING).into());
        for (label, value) in facts {
            for (at, line) in
                wrapped(value, width.saturating_sub(LABEL_WIDTH + 2), theme::PLAIN).into_iter().enumerate()
            {
                let label = format!("  {:LABEL_WIDTH$}", if at == 0 { label } else { "" });
                lines.push([span(label, theme::FAINT)].into_iter().chain(line).collect());
            }
        }
        lines
    }
}
