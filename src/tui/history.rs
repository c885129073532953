//! The places that were jumped from, to go back and forward through.

pub struct History<Place> {
    behind: Vec<Place>,
    ahead: Vec<Place>,
}

impl<Place> History<Place> {
    pub fn new() -> Self {
        Self { behind: Vec::new(), ahead: Vec::new() }
    }

    /// A new jump ends the way forward.
    pub fn leave(&mut self, here: Place) {
        self.behind.push(here);
        self.ahead.clear();
    }

    pub fn can_go(&self, backwards: bool) -> bool {
        !if backwards { &self.behind } else { &self.ahead }.is_empty()
    }

    /// The place to go to from `here`, to which the other direction then leads.
    pub fn step(&mut self, backwards: bool, here: Place) -> Option<Place> {
        let (from, to) =
            if backwards { (&mut self.behind, &mut self.ahead) } else { (&mut self.ahead, &mut self.behind) };
        from.pop().inspect(|_| to.push(here))
    }
}
