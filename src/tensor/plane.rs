//! A tensor of any rank laid out flat: two axes as rows and columns, and one index on each of the others.

use rayon::prelude::*;

use super::{Span, Values, parse_slice};
use crate::error::{Error, Result};
use crate::progress::Progress;

/// Convolutions with a larger window are rare enough that a square pair of axes is likelier to be something else.
const WIDEST_KERNEL: u64 = 16;

/// A row and a column, or a number of each.
pub type Pair = (u64, u64);

/// Axes of size 1 take no part. A vector has no axis for rows: it is wrapped instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plane {
    dims: Vec<u64>,
    /// The index of the cursor on every axis.
    pub position: Vec<u64>,
    pub rows: Option<usize>,
    pub columns: Option<usize>,
    /// The axis along which one steps from slice to slice.
    pub stack: Option<usize>,
    /// How many of a vector's values make a row.
    pub wrap: u64,
}

impl Plane {
    /// Lays out the window of a convolution's kernel, and otherwise the last two axes.
    pub fn new(dims: &[u64]) -> Self {
        let position = vec![0; dims.len()];
        let mut plane = Self { dims: dims.to_vec(), position, rows: None, columns: None, stack: None, wrap: 1 };
        let is_window = |&axis: &usize| dims[axis] == dims[axis + 1] && (2..=WIDEST_KERNEL).contains(&dims[axis]);
        // TensorFlow puts the window first, and TFLite after the output channels.
        let window = (0..2).take_while(|_| dims.len() == 4).find(is_window);
        match (window, &plane.long_axes().collect::<Vec<_>>()[..]) {
            (Some(axis), _) => plane.choose(axis, axis + 1),
            (None, &[.., rows, columns]) => plane.choose(rows, columns),
            (None, axes) => plane.columns = axes.first().copied(),
        }
        if window == Some(1) && dims[0] > 1 {
            plane.stack = Some(0);
        }
        plane
    }

    /// Lays out the height and width of an activation, with its channels as the stack. `None` if it has no such axes.
    /// A tensor does not say where its channels are, so they are taken to be last unless its sizes speak against that.
    pub fn of_feature_maps(dims: &[u64]) -> Option<Self> {
        let (rows, channels) = match *dims {
            [_, channels, height, width] if height == width && channels != height => (2, 1),
            [_, 3, 5..=u64::MAX, 5..=u64::MAX] | [3, 5..=u64::MAX, 5..=u64::MAX] => (dims.len() - 2, dims.len() - 3),
            [_, _, _, _, ..] | [5..=u64::MAX, 5..=u64::MAX, 1 | 3] => (dims.len() - 3, dims.len() - 1),
            _ => return None,
        };
        let mut plane = Self { stack: Some(channels).filter(|&axis| dims[axis] > 1), ..Self::new(dims) };
        plane.choose(rows, rows + 1);
        (dims[rows] > 1 && dims[rows + 1] > 1 && !dims.contains(&0)).then_some(plane)
    }

    pub fn dims(&self) -> &[u64] {
        &self.dims
    }

    fn long_axes(&self) -> impl Iterator<Item = usize> + Clone + use<'_> {
        (0..self.dims.len()).filter(|&axis| self.dims[axis] > 1)
    }

    fn is_flat(&self, axis: usize) -> bool {
        [self.rows, self.columns].contains(&Some(axis))
    }

    /// The axes that are held at one index.
    pub fn held_axes(&self) -> impl Iterator<Item = usize> + Clone + use<'_> {
        self.long_axes().filter(|&axis| !self.is_flat(axis))
    }

    fn choose(&mut self, rows: usize, columns: usize) {
        (self.rows, self.columns) = (Some(rows), Some(columns));
        self.stack = self.stack.filter(|&axis| !self.is_flat(axis)).or(self.held_axes().last());
    }

    fn held_after(&self, axis: usize) -> Option<usize> {
        self.held_axes().find(|&other| other > axis).or(self.held_axes().next())
    }

    /// Gives the rows, or the columns, the next axis that is held. With none, the two swap.
    pub fn next_axis(&mut self, for_rows: bool) {
        let (Some(rows), Some(columns)) = (self.rows, self.columns) else { return };
        match self.held_after(if for_rows { rows } else { columns }) {
            Some(axis) if for_rows => self.choose(axis, columns),
            Some(axis) => self.choose(rows, axis),
            None => self.transpose(),
        }
    }

    pub fn transpose(&mut self) {
        if let (Some(rows), Some(columns)) = (self.rows, self.columns) {
            self.choose(columns, rows);
        }
    }

    pub fn next_stack(&mut self) {
        self.stack = self.stack.and_then(|axis| self.held_after(axis));
    }

    /// Which slice of the stack this is, and how many there are.
    pub fn slice(&self) -> (u64, u64) {
        self.stack.map_or((0, 1), |axis| (self.position[axis], self.dims[axis]))
    }

    /// Goes to a slice of the stack, or to the last.
    pub fn set_slice(&mut self, slice: u64) {
        self.set(self.stack, slice);
    }

    fn set(&mut self, axis: Option<usize>, index: u64) {
        if let Some(axis) = axis {
            self.position[axis] = index.min(self.dims[axis] - 1);
        }
    }

    /// The number of rows and of columns. A vector's last row may be short.
    pub fn size(&self) -> Pair {
        let length = self.columns.map_or(1, |axis| self.dims[axis]);
        self.rows.map_or((length.div_ceil(self.wrap), length.min(self.wrap)), |axis| (self.dims[axis], length))
    }

    pub fn cursor(&self) -> Pair {
        let along = self.columns.map_or(0, |axis| self.position[axis]);
        self.rows.map_or((along / self.wrap, along % self.wrap), |axis| (self.position[axis], along))
    }

    /// Moves the cursor there, or as near as there is a value.
    pub fn set_cursor(&mut self, (row, column): Pair) {
        let (rows, columns) = self.size();
        let (row, column) = (row.min(rows - 1), column.min(columns - 1));
        self.set(self.rows, row);
        self.set(self.columns, self.along_columns((row, column)));
    }

    fn along_columns(&self, (row, column): Pair) -> u64 {
        if self.rows.is_some() { column } else { row * self.wrap + column }
    }

    /// The row-major index of the cursor.
    pub fn index(&self) -> u64 {
        self.position.iter().zip(&self.dims).fold(0, |index, (along, size)| index * size + along)
    }

    /// The row-major index of a place in a slice of the stack, unless it lies past the end of a vector.
    pub fn index_at(&self, slice: u64, place: Pair) -> Option<u64> {
        self.dims.iter().enumerate().try_fold(0, |index, (axis, &size)| {
            let along = match Some(axis) {
                axis if axis == self.rows => place.0,
                axis if axis == self.columns => self.along_columns(place),
                axis if axis == self.stack => slice,
                _ => self.position[axis],
            };
            (along < size).then(|| index * size + along)
        })
    }

    /// A slice of the stack in NumPy's notation: `:, :, 0, 5`.
    pub fn notation(&self, slice: u64) -> String {
        let part = |axis| match Some(axis) {
            _ if self.is_flat(axis) => ":".to_owned(),
            stack if stack == self.stack => slice.to_string(),
            _ => self.position[axis].to_string(),
        };
        (0..self.dims.len()).map(part).collect::<Vec<_>>().join(", ")
    }

    /// Goes to an index, or to the start of a slice. A slice of two axes also lays those out.
    pub fn go_to(&mut self, text: &str) -> Result<()> {
        let spans = parse_slice(text, &self.dims)?;
        if spans.iter().any(|span| matches!(span, Span::Steps { count: 0, .. })) {
            return Err(Error::new(format!("there is no value in {text}")));
        }
        self.position = spans.iter().map(|&(Span::At(start) | Span::Steps { start, .. })| start).collect();
        let open: Vec<usize> = self.long_axes().filter(|&axis| !matches!(spans[axis], Span::At(_))).collect();
        if let [rows, columns] = open[..]
            && !(self.is_flat(rows) && self.is_flat(columns))
        {
            self.choose(rows, columns);
        }
        Ok(())
    }

    /// What a block of rows and columns takes, cut short at the edges. A vector's block is one row high.
    fn block_spans(&self, first: Pair, block: Pair) -> Vec<Span> {
        let run = |axis: usize, start: u64, count: u64| {
            let start = start.min(self.dims[axis]);
            Span::run(start, count.min(self.dims[axis] - start))
        };
        let span = |axis| match Some(axis) {
            rows if rows == self.rows => run(axis, first.0, block.0),
            columns if columns == self.columns => run(axis, self.along_columns(first), block.1),
            _ => Span::At(self.position[axis]),
        };
        (0..self.dims.len()).map(span).collect()
    }
}

impl Values {
    /// The root mean square of each `block` of the cursor's slice, row by row. NaN for one that is not all finite.
    pub fn overview(&self, plane: &Plane, block: Pair, progress: &Progress) -> Result<Vec<f64>> {
        let (rows, columns) = (plane.size().0.div_ceil(block.0), plane.size().1.div_ceil(block.1));
        let of_block = |cell: u64| {
            let part = self.select(&plane.block_spans((cell / columns * block.0, cell % columns * block.1), block))?;
            let finite = part.statistics(progress)?.filter(|found| found.nan == 0 && found.inf == 0);
            Ok(finite.and_then(|found| Some(found.mean?.hypot(found.std?))).unwrap_or(f64::NAN))
        };
        (0..rows * columns).into_par_iter().map(of_block).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::DType;
    use crate::tensor::samples::{dense, leading, vector};

    fn axes(plane: &Plane) -> [Option<usize>; 3] {
        [plane.rows, plane.columns, plane.stack]
    }

    #[test]
    fn feature_maps_have_their_channels_last_unless_the_sizes_say_otherwise() {
        let found = |dims: &[u64]| Plane::of_feature_maps(dims).map(|plane| axes(&plane));
        assert_eq!(found(&[1, 56, 56, 56]), Some([Some(1), Some(2), Some(3)]));
        assert_eq!(found(&[1, 49, 10, 1]), Some([Some(1), Some(2), None]));
        assert_eq!(found(&[1, 64, 7, 7]), Some([Some(2), Some(3), Some(1)]));
        assert_eq!(found(&[2, 3, 48, 64]), Some([Some(2), Some(3), Some(1)]));
        assert_eq!(found(&[48, 64, 3]), Some([Some(0), Some(1), Some(2)]));
        assert_eq!([found(&[1, 1, 1, 64]), found(&[1, 20, 8]), found(&[0, 4, 4, 3])], [None; 3]);
    }

    #[test]
    fn kernels_show_their_window_and_other_tensors_their_last_axes() {
        let of = |dims: &[u64]| axes(&Plane::new(dims));
        assert_eq!(of(&[3, 3, 16, 32]), [Some(0), Some(1), Some(3)]);
        assert_eq!(of(&[3, 3, 32, 1]), [Some(0), Some(1), Some(2)]);
        assert_eq!(of(&[32, 3, 3, 3]), [Some(1), Some(2), Some(0)]);
        assert_eq!(of(&[1, 1, 64, 64]), [Some(2), Some(3), None]);
        assert_eq!(of(&[4, 5, 6]), [Some(1), Some(2), Some(0)]);
        assert_eq!([of(&[1, 9, 1]), of(&[])], [[None, Some(1), None], [None; 3]]);
    }

    #[test]
    fn changing_the_axes_keeps_the_cursor_on_its_value() {
        let mut plane = Plane::new(&[2, 3, 4]);
        plane.go_to("1,2,-1").unwrap();
        plane.next_axis(true);
        assert_eq!((axes(&plane), plane.cursor(), plane.index()), ([Some(0), Some(2), Some(1)], (1, 3), 23));
        assert_eq!((plane.index_at(1, (1, 2)), &*plane.notation(1)), (Some(18), ":, 1, :"));
        plane.go_to(":,1:,2").unwrap();
        assert_eq!((axes(&plane), plane.index()), ([Some(0), Some(1), Some(2)], 6));
        assert!(plane.go_to("2").is_err() && plane.go_to("0,3:").is_err());
    }

    #[test]
    fn a_vector_wraps_and_its_last_row_is_short() {
        let mut plane = Plane { wrap: 5, ..Plane::new(&[12]) };
        plane.set_cursor((9, 9));
        assert_eq!((plane.size(), plane.cursor(), plane.index()), ((3, 5), (2, 1), 11));
        assert_eq!([plane.index_at(0, (2, 1)), plane.index_at(0, (2, 2))], [Some(11), None]);
    }

    #[test]
    fn an_overview_has_the_root_mean_square_of_each_block() {
        let overview = |values: &Values, plane: &Plane, block| {
            let cells = values.overview(plane, block, &Progress::default()).unwrap();
            cells.into_iter().map(|cell| format!("{cell:.3}")).collect::<Vec<_>>()
        };
        let (matrix, mut plane) = (dense(DType::Int8, &[2, 3], &[1, 0xf9, 2, 0, 0, 0xfd]), Plane::new(&[2, 3]));
        assert_eq!(overview(&matrix, &plane, (1, 2)), ["5.000", "2.000", "0.000", "3.000"]);
        plane.transpose();
        assert_eq!(overview(&matrix, &plane, (2, 1)), ["5.000", "0.000", "2.000", "3.000"]);
        let floats = vector(DType::Float32, [1.0, 7.0, 2.0, f32::INFINITY, 4.0].map(f32::to_le_bytes));
        assert_eq!(overview(&floats, &Plane { wrap: 4, ..Plane::new(&[5]) }, (1, 2))[..3], ["5.000", "NaN", "4.000"]);
        let fill = leading(DType::Uint8, &[1 << 30, 1 << 30], &[9, 2]);
        assert_eq!(overview(&fill, &Plane::new(fill.dims()), (1 << 29, 1 << 29)), ["2.000"; 4]);
    }
}
