//! The edges between rows, drawn in lanes beside them as `git log --graph` draws its own.
//!
//! A row's result runs down one lane, as far as the last row that takes it. A horizontal line gathers a row's inputs
//! into its dot. It joins the lanes where it branches or turns, and passes behind the others:
//!
//! ```text
//! ○       a
//! ├─●     b takes a
//! ├─│─●   c takes a, and passes behind b
//! ●─┴─╯   d takes a, b and c
//! ```
//!
//! When too many results are under way at once, those that are needed longest share one last lane, the bundle. `→║`
//! puts a row's result into it and `←║` takes inputs from it. An edge to the very next row is never bundled.

/// One bit for each lane.
type Mask = u16;

pub const MOST_LANES: usize = Mask::BITS as usize;
/// A dot may need a lane of its own, and may not lie under a dot that it has no edge from.
const SPARE_LANES: usize = 2;

/// Which rows each row takes its inputs from.
#[derive(Default)]
pub struct Wiring {
    sources: Vec<u32>,
    /// Where each row's sources end, and whether it is a heading.
    rows: Vec<(u32, bool)>,
}

impl Wiring {
    /// A row that lanes only pass.
    pub fn push_heading(&mut self) {
        self.rows.push((self.sources.len() as u32, true));
    }

    /// `sources` are earlier rows other than headings, each once.
    pub fn push(&mut self, sources: impl IntoIterator<Item = usize>) {
        self.sources.extend(sources.into_iter().map(|source| source as u32));
        self.rows.push((self.sources.len() as u32, false));
    }

    fn sources(&self, row: usize) -> impl Iterator<Item = usize> {
        let start = row.checked_sub(1).map_or(0, |before| self.rows[before].0);
        self.sources[start as usize..self.rows[row].0 as usize].iter().map(|&source| source as usize)
    }

    fn dots(&self) -> impl Iterator<Item = usize> {
        (0..self.rows.len()).filter(|&row| !self.rows[row].1)
    }
}

/// What the lanes do in one row.
#[derive(Clone, Copy, Default)]
struct Crossing {
    dot: Option<u8>,
    above: Mask,
    below: Mask,
    /// The lanes that the horizontal line joins.
    joined: Mask,
    has_bundle: bool,
    sends: bool,
    takes: bool,
}

/// One column of the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stroke {
    /// The row itself, in this lane.
    Dot(usize),
    /// A piece of the line that runs down this lane.
    Line(char, usize),
    Bundle(char),
    Blank,
}

#[derive(Default)]
pub struct Lanes {
    rows: Vec<Crossing>,
    count: usize,
    bundled_edges: usize,
}

/// How a row's result travels.
#[derive(Clone, Copy, Default)]
struct Route {
    /// The last row that takes it, or 0.
    last_user: usize,
    is_bundled: bool,
    /// The last row that takes it from its own lane, or 0.
    lane_end: usize,
    lane: u8,
}

impl Lanes {
    /// With at most `most` lanes besides the bundle. It takes time in proportion to the rows and the edges.
    pub fn new(wiring: &Wiring, most: usize) -> Self {
        let mut routes = routes(wiring, most.clamp(SPARE_LANES + 1, MOST_LANES) - SPARE_LANES);
        let mut lanes = Self { rows: Vec::with_capacity(routes.len()), ..Self::default() };
        let mut bundle_end = 0;
        for row in 0..routes.len() {
            let before = lanes.rows.last().copied().unwrap_or_default();
            let has_bundle = row > 0 && bundle_end >= row;
            let mut crossing = Crossing { above: before.below, below: before.below, has_bundle, ..Crossing::default() };
            if !wiring.rows[row].1 {
                lanes.gather_inputs(&mut crossing, row, wiring, &routes);
                let lane = crossing.lane_for_dot(before);
                let route = &mut routes[row];
                (route.lane, crossing.dot, crossing.sends) = (lane, Some(lane), route.is_bundled);
                crossing.below |= Mask::from(route.lane_end > row) << lane;
                bundle_end = bundle_end.max(if route.is_bundled { route.last_user } else { 0 });
                lanes.count = lanes.count.max(usize::from(lane) + 1);
            }
            lanes.push(crossing);
        }
        lanes
    }

    /// In columns.
    pub fn width(&self) -> usize {
        (2 * self.count + if self.bundled_edges > 0 { 2 } else { 0 }).saturating_sub(1)
    }

    pub fn bundled_edges(&self) -> usize {
        self.bundled_edges
    }

    /// Whether the row has an input that comes through the bundle.
    pub fn takes_from_bundle(&self, row: usize) -> bool {
        self.rows.get(row).is_some_and(|crossing| crossing.takes)
    }

    pub fn strokes(&self, row: usize) -> Vec<Stroke> {
        let Some(&crossing) = self.rows.get(row) else { return Vec::new() };
        let Crossing { dot, above, below, joined, has_bundle, sends, takes } = crossing;
        let touched = joined | dot.map_or(0, |lane| 1 << lane);
        let first = touched.trailing_zeros() as usize;
        let last = if sends || takes { self.count } else { touched.checked_ilog2().unwrap_or(0) as usize };
        // The horizontal line takes the colour of the lane that it leads to.
        let owner = dot.map_or((below & !above).trailing_zeros() as usize, usize::from);
        let mut strokes = Vec::with_capacity(self.width() + 1);
        for lane in 0..self.count {
            let has = |mask: Mask| mask >> lane & 1 == 1;
            let is_crossed = (first..=last).contains(&lane);
            strokes.push(match () {
                _ if dot == Some(lane as u8) => Stroke::Dot(lane),
                _ if has(joined) => Stroke::Line(junction(has(above), has(below), lane > first, lane < last), lane),
                _ if has(above) => Stroke::Line('│', lane),
                _ if is_crossed => Stroke::Line('─', owner),
                _ => Stroke::Blank,
            });
            let colour = if has(joined) && dot.is_some_and(|dot| lane < dot.into()) { lane } else { owner };
            strokes.push(if is_crossed && lane < last { Stroke::Line('─', colour) } else { Stroke::Blank });
        }
        strokes.pop();
        if self.bundled_edges > 0 {
            strokes.push(match (sends, takes) {
                (true, true) => Stroke::Bundle('↔'),
                (true, false) => Stroke::Bundle('→'),
                (false, true) => Stroke::Bundle('←'),
                (false, false) => Stroke::Blank,
            });
            strokes.push(if has_bundle || sends { Stroke::Bundle('║') } else { Stroke::Blank });
        }
        strokes
    }

    fn gather_inputs(&mut self, crossing: &mut Crossing, row: usize, wiring: &Wiring, routes: &[Route]) {
        for Route { lane_end, lane, .. } in wiring.sources(row).map(|source| routes[source]) {
            if lane_end < row {
                crossing.takes = true;
                self.bundled_edges += 1;
            } else {
                crossing.joined |= 1 << lane;
                crossing.below &= !(Mask::from(lane_end == row) << lane);
            }
        }
    }

    /// A branch that starts under a heading forks in the heading, which has nothing else to show.
    fn push(&mut self, mut crossing: Crossing) {
        let own = crossing.dot.map_or(0, |lane| 1 << lane);
        let starts_branch = crossing.joined.is_power_of_two() && own != 0 && crossing.above & own == 0;
        if let Some(heading) = self.rows.last_mut().filter(|before| starts_branch && before.dot.is_none()) {
            (heading.joined, heading.below) = (crossing.joined | own, heading.below | own);
            (crossing.joined, crossing.above) = (own, crossing.above | own);
        }
        self.rows.push(crossing);
    }
}

impl Crossing {
    /// The leftmost lane of an input that ends here, so that a trunk stays where it is, or else a free one.
    fn lane_for_dot(self, before: Self) -> u8 {
        let has_inputs = self.joined != 0 || self.takes;
        let under_dot = before.dot.filter(|_| has_inputs).map_or(0, |lane| 1 << lane);
        match self.above & !self.below {
            0 => (self.above | under_dot).trailing_ones() as u8,
            ending => ending.trailing_zeros() as u8,
        }
    }
}

/// Bundles results until no more than `most_passing` lanes go on past any row.
fn routes(wiring: &Wiring, most_passing: usize) -> Vec<Route> {
    let mut routes = vec![Route::default(); wiring.rows.len()];
    for row in wiring.dots() {
        wiring.sources(row).for_each(|source| (routes[source].last_user, routes[source].lane_end) = (row, row));
    }
    let mut passing: Vec<usize> = Vec::new();
    for row in wiring.dots() {
        passing.retain(|&source| routes[source].last_user > row);
        if passing.len() > most_passing
            && let Some(longest) = (0..passing.len()).max_by_key(|&at| routes[passing[at]].last_user)
        {
            routes[passing.remove(longest)].is_bundled = true;
        }
        passing.push(row);
    }
    for (row, next) in wiring.dots().zip(wiring.dots().skip(1)) {
        if routes[row].is_bundled {
            routes[row].lane_end = if wiring.sources(next).any(|source| source == row) { next } else { 0 };
        }
    }
    routes
}

fn junction(up: bool, down: bool, left: bool, right: bool) -> char {
    let [leftwards, both_ways, rightwards] = match (up, down) {
        (true, true) => ['┤', '┼', '├'],
        (true, false) => ['╯', '┴', '╰'],
        (false, _) => ['╮', '┬', '╭'],
    };
    match (left, right) {
        (true, true) => both_ways,
        (true, false) => leftwards,
        (false, _) => rightwards,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` is a heading.
    type Rows = [Option<Vec<usize>>];

    fn picture(rows: &Rows, most: usize) -> (Vec<String>, Lanes) {
        let mut wiring = Wiring::default();
        for row in rows {
            match row {
                Some(sources) => wiring.push(sources.iter().copied()),
                None => wiring.push_heading(),
            }
        }
        let lanes = Lanes::new(&wiring, most);
        let letter = |row: usize, stroke| match stroke {
            Stroke::Dot(_) if rows[row] == Some(Vec::new()) => '○',
            Stroke::Dot(_) => '●',
            Stroke::Line(glyph, _) | Stroke::Bundle(glyph) => glyph,
            Stroke::Blank => ' ',
        };
        let line = |row| lanes.strokes(row).into_iter().map(|stroke| letter(row, stroke)).collect();
        ((0..rows.len()).map(line).collect(), lanes)
    }

    fn dots(rows: &[&[usize]]) -> Vec<Option<Vec<usize>>> {
        rows.iter().map(|sources| Some(sources.to_vec())).collect()
    }

    /// The sources of each row as a reader would find them, by following the lines upwards.
    fn read_back(picture: &[String]) -> Vec<Vec<usize>> {
        let mut carried: Vec<Option<usize>> = vec![None; picture[0].chars().count()];
        let mut edges = Vec::new();
        for (row, line) in picture.iter().enumerate() {
            let cells: Vec<_> = line.chars().enumerate().step_by(2).collect();
            let joined = cells.iter().filter(|cell| "●├┼┤╰┴╯".contains(cell.1));
            let mut sources: Vec<_> = joined.filter_map(|cell| carried[cell.0]).collect();
            for &(column, glyph) in &cells {
                carried[column] = match glyph {
                    '●' | '○' => Some(row),
                    '╮' | '╭' => Some(sources[0]),
                    '│' | '├' | '┼' | '┤' => Some(carried[column].expect("a line comes from nowhere")),
                    _ => None,
                };
            }
            sources.sort_unstable();
            edges.push(if line.contains('●') { sources } else { Vec::new() });
        }
        edges
    }

    #[test]
    fn a_residual_block_forks_in_its_heading_and_joins_its_trunk() {
        let mut rows = dots(&[&[], &[], &[0], &[2], &[0], &[3, 4], &[5]]);
        rows[1] = None;
        assert_eq!(picture(&rows, 8).0, ["○  ", "├─╮", "│ ●", "│ ●", "● │", "●─╯", "●  "]);
    }

    #[test]
    fn a_line_passes_behind_the_lanes_that_it_does_not_join() {
        let rows = dots(&[&[], &[0], &[0], &[0, 1, 2]]);
        assert_eq!(picture(&rows, 8).0, ["○    ", "├─●  ", "├─│─●", "●─┴─╯"]);
    }

    #[test]
    fn a_dot_never_lies_under_one_that_it_has_no_edge_from() {
        let rows = dots(&[&[], &[0], &[0], &[0]]);
        assert_eq!(picture(&rows, 8).0, ["○    ", "├─●  ", "├───●", "●    "]);
    }

    #[test]
    fn the_longest_edges_are_bundled_where_lanes_run_out() {
        let (lines, lanes) = picture(&dots(&[&[], &[0], &[1], &[1, 2], &[0, 3]]), 3);
        assert_eq!(lines, ["○──→║", "●   ║", "├─● ║", "●─╯ ║", "●──←║"]);
        assert_eq!(lanes.bundled_edges(), 1);
    }

    #[test]
    fn every_edge_of_any_graph_is_drawn_or_counted_and_no_other() {
        let mut seed = 1u64;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % bound
        };
        for round in 0..600 {
            let mut rows: Vec<Option<Vec<usize>>> = Vec::new();
            for row in 0..40 {
                let earlier = (0..row).filter(|&earlier| rows[earlier].is_some());
                let sources = earlier.filter(|earlier| below((row - earlier) * (1 + round % 7) + 1) == 0).collect();
                rows.push((row == 0 || below(5) > 0).then_some(sources));
            }
            let most = 3 + round % (MOST_LANES - 2);
            let (lines, lanes) = picture(&rows, most);
            assert!(lines.iter().all(|line| line.chars().count() == lanes.width()) && lanes.count <= most);
            let mut missing = 0;
            for (row, drawn) in read_back(&lines).into_iter().enumerate() {
                let wanted = rows[row].clone().unwrap_or_default();
                let bundled: Vec<_> = wanted.iter().copied().filter(|source| !drawn.contains(source)).collect();
                assert_eq!(drawn.len() + bundled.len(), wanted.len(), "row {row} of\n{}", lines.join("\n"));
                assert_eq!(lines[row].contains(['←', '↔']), !bundled.is_empty());
                for &source in &bundled {
                    assert!(lines[source].contains(['→', '↔']));
                    assert!(lines[source..=row].iter().all(|line| line.ends_with('║')));
                }
                missing += bundled.len();
            }
            assert_eq!(lanes.bundled_edges(), missing);
        }
    }
}
