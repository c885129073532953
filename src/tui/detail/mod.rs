//! The detail pane: a page that each [`Section`] adds to, and a cursor over its rows.

pub mod attributes;
mod differences;
mod guide;
mod layer;
mod node;
mod overview;
mod run;
mod scope;
mod settings;
mod signature;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::action::Action;
use super::page::{Page, Section};
use super::state::{State, Subject};
use super::widgets::{List, pane, row_area};
use crate::model::{MAIN, ScopeKind};

/// The width of a page that keys act on before it has been drawn.
const USUAL_WIDTH: usize = 60;

/// From the top of the page down.
fn sections() -> Vec<Box<dyn Section>> {
    vec![
        Box::new(run::overview),
        Box::new(differences::summary),
        Box::new(overview::write),
        Box::new(signature::write),
        Box::new(node::identity),
        Box::new(settings::write),
        Box::new(node::context),
        Box::new(run::activation),
        Box::new(differences::write),
        Box::new(node::outputs),
        Box::new(guide::of_selection),
        Box::new(node::work),
        Box::new(node::producer),
        Box::new(node::calls),
        Box::new(node::inputs),
        Box::new(super::values::Previews::default()),
        Box::new(node::few_consumers),
        Box::new(layer::of_node),
        Box::new(attributes::Attributes::default()),
        Box::new(scope::Contents::default()),
        Box::new(node::many_consumers),
    ]
}

/// The same for a layer or a block.
fn layer_sections() -> Vec<Box<dyn Section>> {
    vec![
        Box::new(layer::kind),
        Box::new(run::activation),
        Box::new(layer::sizes),
        Box::new(guide::of_selection),
        Box::new(layer::edges),
        Box::new(super::values::Previews::default()),
        Box::new(layer::contents),
        Box::new(layer::Attributes::default()),
    ]
}

pub struct Detail {
    sections: Vec<Box<dyn Section>>,
    layer_sections: Vec<Box<dyn Section>>,
    page: Page,
    /// What the page is about.
    subject: Option<Subject>,
    is_stale: bool,
    width: usize,
    list: List,
}

impl Default for Detail {
    fn default() -> Self {
        let (page, list) = Default::default();
        Self {
            sections: sections(),
            layer_sections: layer_sections(),
            page,
            subject: None,
            is_stale: true,
            width: USUAL_WIDTH,
            list,
        }
    }
}

impl Detail {
    pub fn invalidate(&mut self) {
        self.is_stale = true;
    }

    pub fn position(&self) -> List {
        self.list.clone()
    }

    pub fn restore(&mut self, position: List, state: &State) {
        self.refresh(state);
        self.list = position;
    }

    pub fn link(&self, state: &State) -> Option<Subject> {
        self.page.get(self.list.cursor, state).link.filter(|_| self.subject == Some(state.subject))
    }

    /// The name of the attribute under the cursor.
    pub fn attribute(&self, state: &State) -> Option<&str> {
        self.page.attribute(self.list.cursor).filter(|_| self.subject == Some(state.subject))
    }

    /// The title of the part that the cursor is in.
    pub fn heading(&self) -> Option<String> {
        self.page.headings().iter().rfind(|heading| heading.0 <= self.list.cursor).map(|heading| heading.1.clone())
    }

    /// Readies the cursor for keys, on the first row under `heading` if the page has it.
    pub fn enter(&mut self, heading: Option<&str>, state: &State) {
        self.refresh(state);
        if let Some((row, _)) = self.page.headings().iter().find(|other| Some(other.1.as_str()) == heading) {
            self.list.cursor = *row;
        }
        self.skip_passive(Action::Down, state);
    }

    pub fn act(&mut self, action: Action, state: &State) {
        self.refresh(state);
        if self.list.act(action, self.page.row_count()) && matches!(action, Action::Up | Action::Down) {
            self.skip_passive(action, state);
        }
    }

    pub fn scroll(&mut self, rows: isize, state: &State) {
        self.refresh(state);
        self.list.scroll(rows, self.page.row_count());
    }

    /// Moves the cursor there, and returns the link if there is one.
    pub fn click(&mut self, at: Position, state: &State) -> Option<Subject> {
        self.refresh(state);
        self.list.click(at, self.page.row_count()).then(|| self.link(state))?
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State, focused: bool) {
        let inside = pane(area, screen, &title(state), "", focused);
        self.width = row_area(inside).width.into();
        self.refresh(state);
        self.list.draw(inside, screen, self.page.row_count(), focused, |index, _| self.page.get(index, state).line);
    }

    fn skip_passive(&mut self, direction: Action, state: &State) {
        while self.page.get(self.list.cursor, state).is_passive {
            let before = self.list.cursor;
            self.list.act(direction, self.page.row_count());
            if self.list.cursor == before {
                break;
            }
        }
    }

    fn refresh(&mut self, state: &State) {
        let is_new = self.subject != Some(state.subject);
        if is_new {
            self.list.act(Action::First, 0);
        }
        if is_new || self.is_stale || self.page.width() != self.width {
            self.page = Page::new(self.width);
            let is_layer = matches!(state.subject, Subject::Layer(_));
            let sections = if is_layer { &mut self.layer_sections } else { &mut self.sections };
            sections.iter_mut().for_each(|section| section.write(&mut self.page, state));
            (self.subject, self.is_stale) = (Some(state.subject), false);
        }
    }
}

fn title(state: &State) -> String {
    let model = state.model();
    let title = match state.subject {
        Subject::Layer(layer) => return state.charts.name(layer),
        Subject::Overview => "Overview",
        Subject::Node(output) => model.node(output.node).name(),
        Subject::Signature(index) => &model.signatures[index].key,
        Subject::Keyed(key) => &key.tensor(model).key,
        Subject::Scope(id) => match state.tree.scope(id) {
            scope if scope.kind == ScopeKind::Library => "Functions",
            scope if scope.kind == ScopeKind::Graph && scope.graph() == MAIN => "Main graph",
            scope => scope.path(model),
        },
    };
    title.to_owned()
}
