//! Slices as pictures: a sheet of heat maps, one of them large, or three as the colours of an image.

use ratatui::layout::{Position, Rect};

use crate::error::Result;
use crate::progress::Progress;
use crate::tensor::{Pair, Plane, Values};

/// In pixels. A sheet whose maps would be smaller than this scrolls instead.
const LEAST_SIDE: u64 = 16;
/// An image with a shorter side is more likely three small feature maps.
const LEAST_PICTURE: u64 = 8;
const COLOURS: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Showing {
    Sheet,
    OneMap,
    Colours,
}

/// A cell of the screen holds two pixels, one above the other, which makes them about square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gallery {
    pub showing: Showing,
    area: Rect,
    /// The height and width of each picture.
    pub pixels: Pair,
    pub across: u64,
    down: u64,
    /// The slice at the top left.
    first: u64,
}

/// One slice, scaled to the size of a picture.
pub struct Scaled {
    /// Row by row, the mean of the values under each pixel. It is not finite if one of them is not.
    pub pixels: Vec<f64>,
    /// Of the slice's finite values.
    pub range: Option<(f64, f64)>,
}

impl Showing {
    /// What suits the slices best.
    pub fn first(plane: &Plane) -> Self {
        match plane.slice().1 {
            COLOURS if plane.size().0.min(plane.size().1) >= LEAST_PICTURE => Self::Colours,
            1 => Self::OneMap,
            _ => Self::Sheet,
        }
    }

    pub fn next(self, plane: &Plane) -> Self {
        match self {
            Self::Colours => Self::Sheet,
            Self::Sheet => Self::OneMap,
            Self::OneMap => Self::first(plane),
        }
    }
}

impl Gallery {
    pub fn new(showing: Showing) -> Self {
        Self { showing, area: Rect::ZERO, pixels: (1, 1), across: 1, down: 1, first: 0 }
    }

    /// Makes the pictures as large as they can be, and scrolls to the cursor's slice.
    pub fn fit(&mut self, area: Rect, plane: &Plane) {
        let (slice, slices) = plane.slice();
        if self.showing != Showing::OneMap && slices == 1 || self.showing == Showing::Colours && slices != COLOURS {
            self.showing = Showing::first(plane);
        }
        self.area = area;
        let (width, height) = (u64::from(area.width), u64::from(area.height));
        // Two rows of maps are in sight even on a low screen.
        let least = if self.is_sheet() { (height / 2 * 2).saturating_sub(2).clamp(2, LEAST_SIDE) } else { 1 };
        for side in (least..=width.max(2 * height).max(least)).rev() {
            self.pixels = scaled_to(plane.size(), side);
            let (tile_height, tile_width) = self.tile();
            (self.across, self.down) = ((width + u64::from(self.is_sheet())) / tile_width, height / tile_height);
            if self.across * self.down >= if self.is_sheet() { slices } else { 1 } {
                break;
            }
        }
        (self.across, self.down) = if self.is_sheet() { (self.across.max(1), self.down.max(1)) } else { (1, 1) };
        let row = slice / self.across;
        let top = (self.first / self.across).clamp(row.saturating_sub(self.down - 1), row);
        self.first = top.min(slices.div_ceil(self.across).saturating_sub(self.down)) * self.across;
    }

    pub fn is_sheet(&self) -> bool {
        self.showing == Showing::Sheet
    }

    /// In cells. On a sheet, a map has its number above it and a gap at its right.
    fn tile(&self) -> Pair {
        let margin = u64::from(self.is_sheet());
        (self.pixels.0.div_ceil(2) + margin, self.pixels.1 + margin)
    }

    pub fn page(&self) -> u64 {
        self.across * self.down
    }

    /// Those in sight.
    pub fn slices(&self, plane: &Plane) -> std::ops::Range<u64> {
        match self.showing {
            Showing::Colours => 0..COLOURS,
            Showing::Sheet | Showing::OneMap => self.first..plane.slice().1.min(self.first + self.page()),
        }
    }

    /// Where the picture of a slice in sight goes.
    pub fn place(&self, slice: u64) -> Rect {
        let (height, width) = (self.pixels.0.div_ceil(2) as u16, self.pixels.1 as u16);
        let (tile, nth) = (self.tile(), slice.saturating_sub(self.first));
        let (x, y) = match self.is_sheet() {
            true => ((nth % self.across * tile.1) as u16, (nth / self.across * tile.0) as u16 + 1),
            false => (self.area.width.saturating_sub(width) / 2, self.area.height.saturating_sub(height) / 2),
        };
        Rect::new(self.area.x + x, self.area.y + y, width, height).intersection(self.area)
    }

    /// Moves the cursor to the value that is drawn at a place.
    pub fn click(&self, at: Position, plane: &mut Plane) {
        let Some(slice) = self.slices(plane).find(|&slice| self.place(slice).contains(at)) else { return };
        let (place, (rows, columns)) = (self.place(slice), plane.size());
        let (y, x) = (2 * u64::from(at.y - place.y), u64::from(at.x - place.x));
        plane.set_slice(slice);
        plane.set_cursor((y * rows / self.pixels.0, x * columns / self.pixels.1));
    }

    /// For a scroll bar: the first row of maps in sight, how many are, and all rows.
    pub fn scrolled(&self, plane: &Plane) -> (usize, usize, usize) {
        let all = if self.showing == Showing::Colours { 1 } else { plane.slice().1.div_ceil(self.across) };
        ((self.first / self.across) as usize, self.down as usize, all as usize)
    }
}

/// With a longer side of at most `side`. A slice is enlarged only by whole numbers, so that its values stay alike.
fn scaled_to((rows, columns): Pair, side: u64) -> Pair {
    let longer = rows.max(columns);
    let side = if side >= longer { side / longer * longer } else { side };
    let scaled = |length: u64| ((length as f64 * side as f64 / longer as f64).round() as u64).max(1);
    (scaled(rows), scaled(columns))
}

/// `progress` advances by the bytes that are read. `number` gives the value at a row-major index.
pub fn scale(
    values: &Values,
    number: impl Fn(u64) -> f64,
    (plane, slice): (&Plane, u64),
    (height, width): Pair,
    progress: &Progress,
) -> Result<Scaled> {
    let (rows, columns) = plane.size();
    let index = |place: Pair| plane.index_at(slice, place).unwrap_or(0);
    let start = index((0, 0));
    let strides = (index((1, 0)).saturating_sub(start), index((0, 1)).saturating_sub(start));
    let under = |pixel: u64, pixels: u64, length: u64| {
        let first = pixel * length / pixels;
        first..((pixel + 1) * length / pixels).max(first + 1)
    };
    let (mut pixels, mut least, mut most) = (Vec::new(), f64::INFINITY, f64::NEG_INFINITY);
    for y in 0..height {
        for x in 0..width {
            let (mut sum, mut count) = (0.0, 0.0);
            for row in under(y, height, rows) {
                for column in under(x, width, columns) {
                    let value = number(start + row * strides.0 + column * strides.1);
                    (sum, count) = (sum + value, count + 1.0);
                    if value.is_finite() {
                        (least, most) = (least.min(value), most.max(value));
                    }
                }
                progress.advance(0)?;
            }
            pixels.push(sum / count);
        }
    }
    progress.advance(rows * columns * values.dtype().width().unwrap_or(1) as u64)?;
    Ok(Scaled { pixels, range: (least <= most).then_some((least, most)) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::samples::counting;

    #[test]
    fn a_pixel_is_the_mean_of_the_values_under_it() {
        let (values, plane) = (counting(&[1, 4, 2, 3]), Plane::of_feature_maps(&[1, 4, 2, 3]).unwrap());
        let second = |size| scale(&values, |at| at as f64, (&plane, 1), size, &Progress::default()).unwrap();
        // The second channel holds 1, 4, 7 and so on to 22.
        assert_eq!((second((2, 1)).pixels, second((2, 1)).range), (vec![5.5, 17.5], Some((1.0, 22.0))));
        assert_eq!(second((8, 4)).pixels[..8], [1.0, 1.0, 4.0, 4.0, 1.0, 1.0, 4.0, 4.0]);
    }

    #[test]
    fn a_sheet_scrolls_to_the_cursor_and_its_maps_never_overlap() {
        let (mut plane, mut gallery) =
            (Plane::of_feature_maps(&[1, 56, 56, 64]).unwrap(), Gallery::new(Showing::Sheet));
        plane.set_slice(63);
        gallery.fit(Rect::new(2, 3, 76, 12), &plane);
        let places: Vec<_> = gallery.slices(&plane).map(|slice| gallery.place(slice)).collect();
        assert_eq!(gallery.slices(&plane), 56..64);
        assert!(places.iter().all(|place| place.area() == 50));
        assert!(places.iter().all(|place| places.iter().filter(|other| other.intersects(*place)).count() == 1));
    }
}
