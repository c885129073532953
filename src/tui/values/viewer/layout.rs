//! Where on the screen each value goes. A slice that is small enough shares the screen with its neighbours, as tiles.

use ratatui::layout::{Position, Rect};

use crate::tensor::{Pair, Plane};

/// Lengths of a vector's rows, and distances between labels, at which indices are easy to add up.
const ROUND: [u64; 7] = [1, 2, 5, 10, 20, 50, 100];
/// A square of the heat map is at most this many lines high.
const LARGEST_SQUARE: u16 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cells {
    /// Numbers of at most this width.
    Numbers(u16),
    /// Strings of at most this width. A vector of them is one column.
    Strings(u16),
    /// A heat map with a square for each value.
    Squares,
    /// A heat map of the whole slice, with as many values to a cell as that takes.
    Whole,
}

/// Rows and columns count cells here, each of which stands for a `block` of values.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Without the labels at the top and at the left.
    pub area: Rect,
    pub cell_width: u16,
    pub cell_height: u16,
    pub block: Pair,
    /// Of a whole slice.
    pub size: Pair,
    /// The first cell in sight, and how many are.
    pub first: Pair,
    pub shown: Pair,
    pub tiles: Option<Tiles>,
}

#[derive(Clone, Copy, Debug)]
pub struct Tiles {
    pub across: u64,
    pub down: u64,
    /// The slice at the top left.
    first: u64,
    width: u16,
    height: u16,
}

pub struct Cell {
    pub area: Rect,
    pub slice: u64,
    pub place: Pair,
}

impl Default for Layout {
    fn default() -> Self {
        let one = (1, 1);
        Self {
            area: Rect::ZERO,
            cell_width: 1,
            cell_height: 1,
            block: one,
            size: one,
            first: (0, 0),
            shown: one,
            tiles: None,
        }
    }
}

fn digits(number: u64) -> u16 {
    number.checked_ilog10().unwrap_or(0) as u16 + 1
}

/// The largest round number that is no more than `most`.
fn round_below(most: u64) -> u64 {
    ROUND.into_iter().rfind(|&round| round <= most).unwrap_or(1)
}

/// The start of a window of `shown` out of `all` that holds `cursor`, as near to `first` as it can be.
fn follow(first: u64, cursor: u64, shown: u64, all: u64) -> u64 {
    first.clamp(cursor.saturating_sub(shown - 1), cursor).min(all.saturating_sub(shown))
}

impl Layout {
    /// Fits `plane` into `area`, scrolling no more than it must to keep the cursor in sight. Sets how a vector wraps.
    pub fn fit(&mut self, area: Rect, cells: Cells, plane: &mut Plane) {
        let length = |axis: Option<usize>| axis.map_or(1, |axis| plane.dims()[axis]);
        let (columns, is_vector) = (length(plane.columns), plane.rows.is_none());
        let gutter = (digits(length(plane.rows.or(plane.columns)) - 1) + 1).min(area.width / 2);
        let header = u16::from(area.height > 1);
        self.area = Rect::new(area.x + gutter, area.y + header, area.width - gutter, area.height - header);
        let (height, width) = (u64::from(self.area.height.max(1)), u64::from(self.area.width.max(1)));

        let label = if is_vector { 3 } else { digits(columns - 1) };
        let one_column = is_vector && matches!(cells, Cells::Strings(_));
        self.cell_width = match cells {
            _ if one_column => self.area.width,
            Cells::Numbers(text) | Cells::Strings(text) => (text.max(label) + 1).min(self.area.width),
            Cells::Whole if 2 * columns > width * if is_vector { height } else { 1 } => 1,
            Cells::Squares | Cells::Whole => 2,
        }
        .max(1);
        let across = (width / u64::from(self.cell_width)).max(1);
        self.block = match cells {
            Cells::Whole if is_vector => (1, columns.div_ceil(round_below(across) * height)),
            Cells::Whole => (length(plane.rows).div_ceil(height), columns.div_ceil(across)),
            _ => (1, 1),
        };
        plane.wrap = round_below(across) * self.block.1;
        self.size = (plane.size().0.div_ceil(self.block.0), plane.size().1.div_ceil(self.block.1));
        self.cell_height = 1;

        let (is_heat, scrolled_to) =
            (matches!(cells, Cells::Squares | Cells::Whole), self.tiles.map_or(0, |t| t.first));
        if is_heat && self.cell_width == 2 && self.block == (1, 1) {
            self.enlarge(plane);
        }
        self.tiles = self.tiling(plane, is_heat).map(|tiles| {
            let (slice, slices) = plane.slice();
            let row =
                follow(scrolled_to / tiles.across, slice / tiles.across, tiles.down, slices.div_ceil(tiles.across));
            Tiles { first: row * tiles.across, ..tiles }
        });
        let room = ((height / u64::from(self.cell_height)).max(1), (width / u64::from(self.cell_width)).max(1));
        self.shown = (self.size.0.min(room.0), self.size.1.min(room.1));
        let cursor = self.cursor(plane);
        self.first = (
            follow(self.first.0, cursor.0, self.shown.0, self.size.0),
            follow(self.first.1, cursor.1, self.shown.1, self.size.1),
        );
    }

    /// Makes the squares as large as they can be with every slice of the stack in sight.
    fn enlarge(&mut self, plane: &Plane) {
        let all_fit = |layout: &Self| match layout.tiling(plane, true) {
            Some(tiles) => tiles.across * tiles.down >= plane.slice().1,
            None => plane.stack.is_none() && layout.slice_size().is_some(),
        };
        let scaled = |scale| Self { cell_width: 2 * scale, cell_height: scale, ..self.clone() };
        if let Some(larger) = (2..=LARGEST_SQUARE).rev().map(scaled).find(all_fit) {
            *self = larger;
        }
    }

    /// The width and height of a whole slice, if it fits.
    fn slice_size(&self) -> Option<(u16, u16)> {
        let span =
            |cells: u64, each: u16, room: u16| u16::try_from(cells).ok()?.checked_mul(each).filter(|&n| n <= room);
        span(self.size.1, self.cell_width, self.area.width).zip(span(self.size.0, self.cell_height, self.area.height))
    }

    fn tiling(&self, plane: &Plane, is_heat: bool) -> Option<Tiles> {
        let (width, height) = self.slice_size().filter(|_| plane.stack.is_some() && self.block == (1, 1))?;
        let last = plane.slice().1 - 1;
        let title = if is_heat { digits(last).into() } else { plane.notation(last).len() + 3 };
        let (width, height) = (width.max(title.try_into().ok()?).checked_add(2)?, height.checked_add(1)?);
        let (across, down) =
            ((u64::from(self.area.width) + 2) / u64::from(width), u64::from(self.area.height / height));
        (across * down > 1).then_some(Tiles { across: across.min(last + 1), down, first: 0, width, height })
    }

    /// The cell that holds the cursor.
    pub fn cursor(&self, plane: &Plane) -> Pair {
        (plane.cursor().0 / self.block.0, plane.cursor().1 / self.block.1)
    }

    /// Each slice in sight, with the top left corner of its cells. A tile has its title on the line above.
    pub fn slices(&self, plane: &Plane) -> Vec<(u64, Position)> {
        let Some(Tiles { across, down, first, width, height }) = self.tiles else {
            return vec![(plane.slice().0, self.area.as_position())];
        };
        let corner = |tile: u64| {
            Position::new(
                self.area.x + (tile % across) as u16 * width,
                self.area.y + (tile / across) as u16 * height + 1,
            )
        };
        (first..plane.slice().1).zip((0..across * down).map(corner)).collect()
    }

    /// The area of a cell in sight, in the slice whose corner is given.
    pub fn cell_area(&self, corner: Position, (row, column): Pair) -> Rect {
        let x = corner.x + (column - self.first.1) as u16 * self.cell_width;
        let y = corner.y + (row - self.first.0) as u16 * self.cell_height;
        Rect::new(x, y, self.cell_width, self.cell_height).intersection(self.area)
    }

    /// Every cell in sight, with the row-major index of the first value that it stands for.
    pub fn cells<'a>(&'a self, plane: &'a Plane) -> impl Iterator<Item = (Cell, u64)> {
        self.slices(plane).into_iter().flat_map(move |(slice, corner)| {
            (0..self.shown.0 * self.shown.1).filter_map(move |at| {
                let place = (self.first.0 + at / self.shown.1, self.first.1 + at % self.shown.1);
                let index = plane.index_at(slice, (place.0 * self.block.0, place.1 * self.block.1))?;
                Some((Cell { area: self.cell_area(corner, place), slice, place }, index))
            })
        })
    }

    /// How far down the window is, for a scroll bar: its first row, its rows and all rows.
    pub fn scrolled(&self, plane: &Plane) -> (usize, usize, usize) {
        let (first, shown, all) = match self.tiles {
            Some(tiles) => (tiles.first / tiles.across, tiles.down, plane.slice().1.div_ceil(tiles.across)),
            None => (self.first.0, self.shown.0, self.size.0),
        };
        (first as usize, shown as usize, all as usize)
    }

    /// Moves the cursor that far down the rows, or the tiles, from 0 to 1.
    pub fn scroll_to(&self, share: f64, plane: &mut Plane) {
        let along = |count: u64| (share * count.saturating_sub(1) as f64).round() as u64;
        match self.tiles {
            Some(_) => plane.set_slice(along(plane.slice().1)),
            None => self.step(plane, (along(self.size.0) as i64 - self.cursor(plane).0 as i64, 0)),
        }
    }

    /// How many columns apart labels of at most `width` have to be.
    pub fn label_spacing(&self, width: usize) -> u64 {
        ROUND.into_iter().find(|round| round * u64::from(self.cell_width) > width as u64).unwrap_or(u64::MAX)
    }

    /// Moves the cursor by so many cells down and to the right. From the edge of a tile it enters the next.
    pub fn step(&self, plane: &mut Plane, (down, right): (i64, i64)) {
        let ((slice, slices), (row, column)) = (plane.slice(), self.cursor(plane));
        let moved = |at: u64, by: i64, size: u64| at.checked_add_signed(by).filter(|&to| to < size);
        if let Some(tiles) = self.tiles
            && (moved(row, down, self.size.0).is_none() || moved(column, right, self.size.1).is_none())
        {
            if let Some(next) = moved(slice, down.signum() * tiles.across as i64 + right.signum(), slices) {
                let entered = |at: u64, by: i64, size: u64| [size - 1, at, 0][(by.signum() + 1) as usize];
                plane.set_slice(next);
                plane.set_cursor((entered(row, down, self.size.0), entered(column, right, self.size.1)));
            }
            return;
        }
        let along = |at: u64, by: i64, block: u64| at.saturating_add_signed(by.saturating_mul(block as i64));
        plane.set_cursor((along(plane.cursor().0, down, self.block.0), along(plane.cursor().1, right, self.block.1)));
    }

    /// Moves the cursor and the window by so many screens down and to the right.
    pub fn page(&mut self, plane: &mut Plane, (down, right): (i64, i64)) {
        if let Some(tiles) = &mut self.tiles {
            let by = (down + right) * (tiles.across * tiles.down) as i64;
            tiles.first = tiles.first.saturating_add_signed(by);
            return plane.set_slice(plane.slice().0.saturating_add_signed(by));
        }
        let by = (down * self.shown.0 as i64, right * self.shown.1 as i64);
        self.first = (self.first.0.saturating_add_signed(by.0), self.first.1.saturating_add_signed(by.1));
        self.step(plane, by);
    }

    /// Scrolls to have the cursor in the middle, unless it is in sight already.
    pub fn centre(&mut self, plane: &Plane) {
        let centred = |first: u64, cursor: u64, shown: u64| match (first..first + shown).contains(&cursor) {
            true => first,
            false => cursor.saturating_sub(shown / 2),
        };
        let cursor = self.cursor(plane);
        self.first = (centred(self.first.0, cursor.0, self.shown.0), centred(self.first.1, cursor.1, self.shown.1));
    }
}
