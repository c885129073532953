//! Finding any action by typing its name.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::action::Action;
use super::input::typed_text;
use super::keymap::{BINDINGS, Binding, Context, binding_of};
use super::state::State;
use super::theme;
use super::view::{Effect, View};
use super::widgets::{Columns, List, TextInput, cut_short, popup, put, row_area, span, split_top};
use crate::sorting::Arrange;

const WIDTH: usize = 96;
const HEIGHT: usize = 12;
const KEY_WIDTH: usize = 10;

pub struct Palette {
    /// What applied when it was opened.
    stack: Vec<Context>,
    input: TextInput,
    matches: Vec<&'static Binding>,
    list: List,
}

impl Palette {
    pub fn new(stack: Vec<Context>) -> Self {
        let mut palette = Self { stack, input: TextInput::default(), matches: Vec::new(), list: List::default() };
        palette.filter();
        palette
    }

    /// Each typed word must start a word of the action's name or description. What applies now comes first.
    fn filter(&mut self) {
        let typed = self.input.text().to_lowercase();
        let holds_all = |text: &str| typed.split_whitespace().all(|word| starts_a_word(word, &text.to_lowercase()));
        let is_offered = |binding: &&Binding| binding.context != Context::Typing && binding.action != Action::Palette;
        let mut matches: Vec<_> = BINDINGS.iter().filter(is_offered).collect();
        matches.retain(|binding| holds_all(&format!("{} {} {}", binding.hint, binding.help, binding.context.title())));
        matches.arrange_by_key(|binding| {
            let is_named = holds_all(binding.hint) || binding.help.to_lowercase().starts_with(typed.trim());
            (self.key_for(binding).is_none(), !is_named, !holds_all(binding.help))
        });
        (self.matches, self.list) = (matches, List::default());
    }

    /// A key that has this meaning where the palette was opened.
    fn key_for(&self, binding: &'static Binding) -> Option<&'static str> {
        let is_typed = |key: &str| self.stack.contains(&Context::Typing) && typed_text(key).is_some();
        let means_it = |key: &str| binding_of(&self.stack, key).is_some_and(|found| std::ptr::eq(found, binding));
        binding.keys.iter().copied().find(|key| !is_typed(key) && means_it(key))
    }

    fn line(&self, binding: &'static Binding, width: usize) -> Line<'static> {
        let key = self.key_for(binding);
        let (key_style, style) = if key.is_some() { (theme::KEY, theme::PLAIN) } else { (theme::FAINT, theme::FAINT) };
        let start = Columns::new(width).text(format!("{:KEY_WIDTH$}", key.unwrap_or(binding.keys[0])), key_style);
        let place = if key.is_some() { "" } else { binding.context.title() };
        let help = cut_short(binding.help, start.room().saturating_sub(place.len() + 2 * usize::from(key.is_none())));
        start.text(help, style).last_fact(vec![span(place, theme::FAINT)]).line()
    }

    fn accept(&self) -> Vec<Effect> {
        let Some(&binding) = self.matches.get(self.list.cursor) else { return Vec::new() };
        match self.key_for(binding) {
            Some(key) => vec![Effect::Close, Effect::Press(key)],
            None => {
                vec![Effect::say(format!("That is {} in another place: {}.", binding.keys[0], binding.context.title()))]
            }
        }
    }
}

fn starts_a_word(start: &str, text: &str) -> bool {
    text.match_indices(start).any(|(at, _)| !text[..at].ends_with(char::is_alphanumeric))
}

impl View for Palette {
    fn context(&self) -> Context {
        Context::Palette
    }

    fn act(&mut self, action: Action, _: &State) -> Vec<Effect> {
        match action {
            Action::Cancel => return vec![Effect::Close],
            Action::Accept => return self.accept(),
            Action::Edited => self.filter(),
            _ => _ = self.list.act(action, self.matches.len()),
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, _: &State) {
        let inside = popup(area, screen, "Actions", WIDTH, HEIGHT);
        self.input.draw(row_area(inside), screen, ":", "what do you want to do?");
        let below = split_top(inside, 1).1;
        if self.matches.is_empty() {
            put(row_area(below), screen, &span("No action has those words.", theme::WARNING).into());
        }
        let mut list = std::mem::take(&mut self.list);
        list.draw(below, screen, self.matches.len(), true, |index, width| self.line(self.matches[index], width));
        self.list = list;
    }

    fn is_overlay(&self) -> bool {
        true
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        Some(&mut self.input)
    }

    fn click(&mut self, at: Position, _: &State) -> Vec<Effect> {
        if self.list.click(at, self.matches.len()) { self.accept() } else { Vec::new() }
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        matches!(action, Action::Accept | Action::Cancel).then(|| usual.to_owned())
    }
}
