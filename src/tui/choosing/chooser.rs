//! The list of the models in a folder or an archive. It may come before any model is open, so it is a screen of its own
//! and no [`View`](crate::tui::view::View).

use std::path::{Path, PathBuf};

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use hashbrown::HashMap;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::preview::Preview;
use crate::format::{Choices, Form, Listed};
use crate::sorting::Arrange;
use crate::text::{byte_size, counted, escape};
use crate::tui::action::Action;
use crate::tui::chrome::{self, Split, Status};
use crate::tui::input::{Input, typed_text};
use crate::tui::job::{Job, Workers};
use crate::tui::keymap::{Context, binding_of};
use crate::tui::view::Tone;
use crate::tui::widgets::{Columns, List, TextInput, pane, put, put_lines, row_area, shortened, span, split_top};
use crate::tui::{footer, theme};

pub struct Chooser {
    choices: Choices,
    /// Each model's path from the top, escaped.
    names: Vec<String>,
    query: TextInput,
    /// The models that match, the best first, each with its letters that do.
    matches: Vec<(usize, Vec<usize>)>,
    list: List,
    previews: HashMap<usize, Preview>,
    /// One model is read at a time, however fast the cursor moves.
    reading: Job<(usize, Preview)>,
    workers: Workers,
    /// A model is open behind it.
    can_go_back: bool,
    footer: Vec<(Rect, Action)>,
    status: Option<Status>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Chosen {
    Model(PathBuf),
    /// For whoever owns the terminal to carry out.
    Action(Action),
}

impl Chooser {
    /// The cursor starts on the model that has the file `open`, if one is open.
    pub fn new(choices: Choices, open: Option<&Path>, workers: Workers) -> Self {
        let name = |listed: &Listed| {
            let within = listed.member.path().strip_prefix(choices.top.path()).unwrap_or(listed.member.path());
            if within.as_os_str().is_empty() { ".".to_owned() } else { escape(&within.to_string_lossy()).into_owned() }
        };
        let mut chooser = Self {
            names: choices.models.iter().map(name).collect(),
            choices,
            query: TextInput::default(),
            matches: Vec::new(),
            list: List::default(),
            previews: HashMap::new(),
            reading: Job::default(),
            workers,
            can_go_back: open.is_some(),
            footer: Vec::new(),
            status: None,
        };
        chooser.filter();
        let bare = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_string_lossy().into_owned();
        let holds_it = |listed: &Listed| open.is_some_and(|open| bare(open).starts_with(&bare(listed.member.path())));
        chooser.list.cursor = chooser.choices.models.iter().rposition(holds_it).unwrap_or(0);
        chooser.poll();
        chooser
    }

    /// Every typed word must match, in any order.
    fn filter(&mut self) {
        let matcher = SkimMatcherV2::default().ignore_case();
        let scored = self.names.iter().enumerate().filter_map(|(index, name)| {
            let words = self.query.text().split_whitespace().map(|word| matcher.fuzzy_indices(name, word));
            let (scores, letters): (Vec<_>, Vec<_>) = words.collect::<Option<Vec<_>>>()?.into_iter().unzip();
            let mut letters = letters.concat();
            letters.sort_unstable();
            letters.dedup();
            Some((-scores.iter().sum::<i64>(), index, letters))
        });
        let mut scored: Vec<_> = scored.collect();
        scored.arrange();
        self.matches = scored.into_iter().map(|(_, index, letters)| (index, letters)).collect();
        self.list = List::default();
    }

    fn selected(&self) -> Option<usize> {
        Some(self.matches.get(self.list.cursor)?.0)
    }

    /// Takes the preview that is ready, and asks for that of the selection.
    pub fn poll(&mut self) {
        self.previews.extend(std::iter::from_fn(|| self.reading.take()));
        if let Some(index) = self.selected().filter(|it| !self.reading.is_running() && !self.previews.contains_key(it))
        {
            let listed = self.choices.models[index].clone();
            // Should the reader fail, the row is not read over and over.
            self.previews.insert(index, Preview::Remark("Reading…".to_owned()));
            self.reading.start(&self.workers, move |_| Some((index, Preview::of(&listed))));
        }
    }

    pub fn say(&mut self, tone: Tone, text: String) {
        self.status = Some(Status::Message(tone, text));
    }

    pub fn input(&mut self, input: &Input) -> Option<Chosen> {
        self.status = None;
        let (before, count) = (self.query.text().to_owned(), self.matches.len());
        let mut action = None;
        match input {
            Input::Key(key) => match typed_text(key) {
                Some(text) => self.query.insert(text),
                None => action = binding_of(&Context::Models.stack(true), key).map(|binding| binding.action),
            },
            Input::Paste(text) => self.query.insert(text),
            Input::Click(at) => {
                let offered = self.footer.iter().find(|entry| entry.0.contains(*at)).map(|entry| entry.1);
                action = offered.or_else(|| self.list.click_again(*at, count).then_some(Action::Accept));
            }
            Input::Wheel(_, rows) => self.list.scroll(*rows, count),
        }
        let chosen = action.and_then(|action| self.act(action));
        if self.query.text() != before {
            self.filter();
        }
        self.poll();
        chosen
    }

    fn act(&mut self, action: Action) -> Option<Chosen> {
        match action {
            Action::Accept => {
                return Some(Chosen::Model(self.choices.models[self.selected()?].member.path().to_owned()));
            }
            Action::Cancel if !self.query.text().is_empty() => self.query = TextInput::default(),
            Action::Edit(edit) => self.query.edit(edit),
            _ if self.list.act(action, self.matches.len()) => {}
            _ => return Some(Chosen::Action(action)),
        }
        None
    }

    pub fn draw(&mut self, screen: &mut Buffer) {
        let [header, body, status, keys] = chrome::areas(screen.area, false);
        let count = span(counted(self.names.len(), "model"), theme::PLAIN);
        let width = usize::from(row_area(header).width).saturating_sub(count.width() + 2);
        let place = Columns::new(width).name(&self.choices.top.to_string(), theme::STRONG);
        put(row_area(header), screen, &place.spans([Span::raw("  "), count]).line());

        let (left, right) = chrome::panes(body, false, Split::Even);
        let note = if self.query.text().is_empty() {
            String::new()
        } else {
            format!("{} of {}", self.matches.len(), self.names.len())
        };
        let inside = pane(left, screen, "Choose a model", &note, true);
        self.query.draw(row_area(inside), screen, "/", "type to search");
        let below = split_top(inside, 1).1;
        if self.matches.is_empty() {
            put(row_area(below), screen, &span("No model has those letters.", theme::WARNING).into());
        }
        let mut list = std::mem::take(&mut self.list);
        list.draw(below, screen, self.matches.len(), true, |row, width| self.line(row, width));
        self.list = list;
        if !right.is_empty() {
            self.draw_preview(right, screen);
        }

        self.footer = footer::draw(keys, screen, &Context::Models.stack(true), true, |action, usual| match action {
            Action::Accept => self.selected().map(|_| usual.to_owned()),
            Action::Cancel if !self.query.text().is_empty() => Some("clear".to_owned()),
            Action::Cancel => Some(if self.can_go_back { usual } else { "quit" }.to_owned()),
            Action::Quit => self.can_go_back.then(|| usual.to_owned()),
            _ => None,
        });
        self.status.iter().for_each(|shown| shown.draw(status, body, screen));
    }

    fn draw_preview(&self, area: Rect, screen: &mut Buffer) {
        let title = self.selected().map_or("", |index| &self.names[index]);
        let inside = row_area(pane(area, screen, title, "", false));
        let preview = self.selected().and_then(|index| self.previews.get(&index));
        put_lines(inside, screen, &preview.map(|it| it.lines(inside.width.into())).unwrap_or_default());
    }

    fn line(&self, row: usize, width: usize) -> Line<'static> {
        let (index, letters) = &self.matches[row];
        let Listed { member, form } = &self.choices.models[*index];
        let fact = match *form {
            Form::File | Form::Archive => byte_size(member.length()),
            Form::SavedModel => "SavedModel".to_owned(),
            Form::Checkpoints(1) => "checkpoint".to_owned(),
            Form::Checkpoints(count) => counted(count, "checkpoint"),
            Form::Logs => "logs".to_owned(),
        };
        let name = shortened(&self.names[*index], width, letters, &[]).into_iter().map(|(letter, at)| {
            let style = if at.is_some_and(|at| letters.contains(&at)) { theme::MATCHED } else { theme::PLAIN };
            Span::styled(letter.to_string(), style)
        });
        Columns::new(width).spans(name).last_fact(vec![span(fact, theme::FAINT)]).line()
    }
}
