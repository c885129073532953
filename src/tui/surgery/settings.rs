//! The flags of the commands, as switches and as lines of text.

use std::str::FromStr;

use hashbrown::{HashMap, HashSet};
use ratatui::text::{Line, Span};

use super::choices::Choice;
use super::plan::Plan;
use super::preview::{LABEL_WIDTH, label};
use crate::error::{Error, Result};
use crate::rewrite::arrays::Container;
use crate::rewrite::{Operation, Request, resave};
use crate::text::elide_middle;
use crate::tui::action::{Action, Setting};
use crate::tui::keymap::Context;
use crate::tui::save::typed_path;
use crate::tui::theme;
use crate::tui::widgets::{span, spans_width};

const GAP: &str = "   ";
const LONGEST_SHOWN: usize = 40;

impl Setting {
    pub fn title(self) -> &'static str {
        match self {
            Self::Optimize => "optimise",
            Self::Verify => "verify",
            Self::Averages => "averages",
            Self::StripDefaults => "strip defaults",
            Self::DropOptimizer => "drop optimizer",
            Self::Safetensors => "safetensors",
            Self::AllTensors => "all tensors",
            Self::Dequantize => "dequantise",
            Self::Set => "set",
            Self::InputShapes => "input shape",
            Self::Inputs => "cut at",
            Self::Rename => "rename",
            Self::Drop => "drop",
            Self::Match => "match",
        }
    }

    /// What could be typed for it. A switch has none.
    pub fn example(self) -> Option<&'static str> {
        match self {
            Self::Set => Some("is_training=false keep_prob=1.0"),
            Self::InputShapes => Some("x=1,224,224,3"),
            Self::Inputs => Some("tensors to feed, such as pool3 split:1"),
            Self::Rename => Some("old=new other=name"),
            Self::Drop => Some("logits */Adam*"),
            Self::Match => Some("the graph that will restore it, such as new/model.meta"),
            _ => None,
        }
    }

    pub fn key(self) -> &'static str {
        let binding = Context::Surgery.bindings().find(|binding| binding.action == Action::Change(self));
        binding.map_or("?", |binding| binding.keys[0])
    }
}

/// They last from one choice to the next, so that what was tried as a freeze can be exported.
#[derive(Clone, Default)]
pub struct Settings {
    toggled: HashSet<Setting>,
    /// By whether they are about a graph, since a node's new name is not a key's.
    texts: HashMap<(Setting, bool), String>,
}

/// Splits at blanks, except within a value such as `x=[1, 2]`.
fn assignments<T: FromStr<Err = Error>>(text: &str) -> Result<Vec<T>> {
    let mut items: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match items.last_mut() {
            Some(last) if !word.contains('=') || word == "=" => *last += &format!(" {word}"),
            _ => items.push(word.to_owned()),
        }
    }
    let parse = |item: &String| item.trim_end_matches([',', ';']).parse().map_err(|error: Error| error.about(item));
    items.iter().map(parse).collect()
}

fn names(text: &str) -> Vec<String> {
    text.split([' ', ',']).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

impl Settings {
    /// Verifying follows optimising, until it is switched by itself.
    pub fn is_on(&self, setting: Setting) -> bool {
        self.toggled.contains(&setting) != (setting == Setting::Verify && self.toggled.contains(&Setting::Optimize))
    }

    pub fn toggle(&mut self, setting: Setting) {
        if setting == Setting::Optimize {
            self.toggled.remove(&Setting::Verify);
        }
        if !self.toggled.remove(&setting) {
            self.toggled.insert(setting);
        }
    }

    pub fn text(&self, setting: Setting, choice: Choice) -> &str {
        self.texts.get(&(setting, choice.takes_outputs())).map_or("", String::as_str)
    }

    pub fn set_text(&mut self, setting: Setting, choice: Choice, text: &str) {
        self.texts.insert((setting, choice.takes_outputs()), text.trim().to_owned());
    }

    /// Fails if a text cannot be understood.
    pub fn plan(&self, choice: Choice, outputs: &[String]) -> Result<Plan> {
        let applies = |setting| choice.settings().contains(&setting);
        let on = |setting| applies(setting) && self.is_on(setting);
        let text = |setting| if applies(setting) { self.text(setting, choice) } else { "" };
        let operation = match choice {
            Choice::Freeze | Choice::Export => Operation::Freeze,
            Choice::Extract => Operation::Extract,
            Choice::Prune => Operation::Prune,
            Choice::Resave => {
                return Ok(Plan::Checkpoint(resave::Request {
                    ema: on(Setting::Averages),
                    drop_optimizer: on(Setting::DropOptimizer),
                    drops: names(text(Setting::Drop)),
                    renames: assignments(text(Setting::Rename))?,
                    match_graph: Some(text(Setting::Match)).filter(|path| !path.is_empty()).map(typed_path),
                }));
            }
            Choice::Weights => {
                let container = if on(Setting::Safetensors) { Container::Safetensors } else { Container::Npz };
                return Ok(Plan::Arrays {
                    container,
                    all: on(Setting::AllTensors),
                    dequantize: on(Setting::Dequantize),
                });
            }
        };
        Ok(Plan::Graph(Box::new(Request {
            operation,
            saved_model: choice == Choice::Export,
            outputs: outputs.to_vec(),
            inputs: names(text(Setting::Inputs)),
            ema: on(Setting::Averages),
            strip_defaults: on(Setting::StripDefaults),
            renames: assignments(text(Setting::Rename))?,
            set: assignments(text(Setting::Set))?,
            optimize: on(Setting::Optimize),
            input_shapes: assignments(text(Setting::InputShapes))?,
            verify: (applies(Setting::Verify) && self.toggled.contains(&Setting::Verify)).then(|| on(Setting::Verify)),
            ..Request::default()
        })))
    }

    /// Each setting of a choice with its key: the switches, and on a line of their own the texts.
    pub fn lines(&self, choice: Choice, width: usize) -> Vec<Line<'static>> {
        let (mut lines, mut were_switches) = (vec![vec![label("Options")]], true);
        for &setting in choice.settings() {
            let (spans, is_switch) = (self.spans(setting, choice), setting.example().is_none());
            let used = lines.last().map_or(0, |line| spans_width(line));
            if is_switch != were_switches || (used > LABEL_WIDTH && used + spans_width(&spans) > width) {
                lines.push(vec![label("")]);
            }
            were_switches = is_switch;
            lines.last_mut().into_iter().for_each(|line| line.extend(spans.iter().cloned().chain([GAP.into()])));
        }
        lines.into_iter().map(Line::from).collect()
    }

    fn spans(&self, setting: Setting, choice: Choice) -> Vec<Span<'static>> {
        let (title, text) = (setting.title(), self.text(setting, choice));
        let state = match setting.example() {
            None if self.is_on(setting) => span(format!(" [x] {title}"), theme::GOOD),
            None => span(format!(" [ ] {title}"), theme::PLAIN),
            Some(_) if text.is_empty() => span(format!(" {title}…"), theme::PLAIN),
            Some(_) => span(format!(" {title} {}", elide_middle(text, LONGEST_SHOWN)), theme::GOOD),
        };
        vec![span(setting.key(), theme::KEY), state]
    }
}
