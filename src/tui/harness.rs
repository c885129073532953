//! Drives the explorer in tests, with no terminal and no threads: jobs run one by one, between keys.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use unicode_width::UnicodeWidthStr;

use super::app::{App, Loaded, Request};
use super::input::Input;
use super::job::{Errand, Workers};
use super::look::Look;
use crate::analysis::Analysis;

const MAX_ROUNDS: usize = 2000;

pub struct Harness {
    pub app: App,
    /// All that the explorer has asked of the terminal so far.
    pub requests: Vec<Request>,
    /// While this is set, jobs pile up as if they were slow.
    pub is_paused: bool,
    tasks: Arc<Mutex<VecDeque<Errand>>>,
    area: Rect,
}

impl Harness {
    /// An explorer at 80 by 24 whose background work is done.
    pub fn new(analysis: Analysis) -> Self {
        let mut harness = Self::paused(analysis);
        harness.resume();
        harness
    }

    /// One that has not run any job or drawn anything yet.
    pub fn paused(analysis: Analysis) -> Self {
        Self::of(Loaded::new(analysis))
    }

    /// As [`Harness::paused`].
    pub fn of(loaded: Loaded) -> Self {
        let tasks = Arc::new(Mutex::new(VecDeque::new()));
        let queue = tasks.clone();
        let workers = Workers::new(move |task| queue.lock().unwrap().push_back(task), || {});
        let app = App::new(loaded, workers, false, Look { unicode: true, color: true, true_color: false });
        Self { app, requests: Vec::new(), is_paused: true, tasks, area: Rect::new(0, 0, 80, 24) }
    }

    pub fn resume(&mut self) -> &mut Self {
        self.is_paused = false;
        self.settle()
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.area = Rect::new(0, 0, width, height);
        self.settle()
    }

    /// Presses keys that are named as in the keymap, with spaces between them: `"Down Down Enter y"`.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        keys.split_whitespace().fold(self, |harness, key| harness.input(Input::key(key)))
    }

    /// Presses a key for each letter.
    pub fn type_text(&mut self, text: &str) -> &mut Self {
        text.chars().fold(self, |harness, letter| harness.keys(&letter.to_string().replace(' ', "Space")))
    }

    /// Searches for a name and goes to the first result.
    pub fn go_to(&mut self, name: &str) -> &mut Self {
        self.keys("/").input(Input::Paste(name.to_owned())).keys("Enter")
    }

    /// Clicks where the screen first shows `text`.
    pub fn click_on(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        let found = screen.lines().enumerate().find_map(|(y, line)| Some((line[..line.find(text)?].width(), y)));
        let (x, y) = found.unwrap_or_else(|| panic!("no {text} on\n{screen}"));
        self.input(Input::Click(Position::new(x as u16, y as u16)))
    }

    pub fn input(&mut self, input: Input) -> &mut Self {
        self.app.input(input);
        self.settle()
    }

    /// The last text that was sent to the clipboard.
    pub fn copied(&self) -> Option<&str> {
        self.requests.iter().rev().find_map(|request| match request {
            Request::Copy(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// The screen with its styles.
    pub fn cells(&mut self) -> Buffer {
        let mut screen = Buffer::empty(self.area);
        self.app.draw(&mut screen);
        screen
    }

    /// The screen as lines of text.
    pub fn screen(&mut self) -> String {
        let cells = self.cells();
        let line = |row: Rect| {
            let (mut line, mut x) = (String::new(), 0);
            while x < row.width {
                line += cells[(x, row.y)].symbol();
                x += cells[(x, row.y)].symbol().width().max(1) as u16;
            }
            line.trim_end().to_owned() + "\n"
        };
        self.area.rows().map(line).collect()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "no `{text}` on\n{screen}");
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(text), "`{text}` is on\n{screen}");
        self
    }

    /// A job's result may release a key that starts another job, and so may drawing.
    fn settle(&mut self) -> &mut Self {
        let mut is_drawn = false;
        for _ in 0..MAX_ROUNDS {
            self.requests.extend(std::iter::from_fn(|| self.app.next_request()));
            if self.is_paused {
                return self;
            }
            let task = self.tasks.lock().unwrap().pop_front();
            match task {
                Some(task) => {
                    task();
                    self.app.poll();
                    is_drawn = false;
                }
                None if is_drawn => return self,
                None => {
                    self.cells();
                    is_drawn = true;
                }
            }
        }
        panic!("jobs go on starting each other");
    }
}
