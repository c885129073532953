//! NumPy's notation for part of a tensor: `0,:3`, `-1,::2`, `...,0`.

use super::{Shape, Span, Values};
use crate::error::{Error, Result};

const SYNTAX: &str = "Write an index or start:stop:step for each axis, as in NumPy: 0,:3 or ...,-1 or ::2.";

impl Values {
    pub fn slice(&self, text: &str) -> Result<Self> {
        self.select(&parse_slice(text, self.dims())?)
    }
}

/// One span for each of `dims`. Axes that `text` leaves out are taken whole.
pub fn parse_slice(text: &str, dims: &[u64]) -> Result<Vec<Span>> {
    let inside = text.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']).trim();
    let mut parts: Vec<&str> = inside.split_terminator(',').map(str::trim).collect();
    let gap = parts.iter().position(|part| *part == "...").inspect(|&at| _ = parts.remove(at)).unwrap_or(parts.len());
    let left_out = dims.len().checked_sub(parts.len()).ok_or_else(|| {
        Error::new(format!("{text} has more indices than the shape {} has axes", Shape::of_sizes(dims))).advise(SYNTAX)
    })?;
    parts.splice(gap..gap, std::iter::repeat_n(":", left_out));
    parts.iter().zip(dims).enumerate().map(|(axis, (part, &size))| parse_span(part, axis, size.into())).collect()
}

fn parse_span(text: &str, axis: usize, size: i128) -> Result<Span> {
    let unreadable = || Error::new(format!("\"{text}\" is neither an index nor a range")).advise(SYNTAX);
    let number = |word: &str| match word.trim() {
        "" => Ok(None),
        digits => digits.parse::<i64>().map(|number| Some(i128::from(number))).map_err(|_| unreadable()),
    };
    let from_start = |index: i128| if index < 0 { index + size } else { index };
    let (start, stop, step) = match text.split(':').map(number).collect::<Result<Vec<_>>>()?[..] {
        [Some(index)] if (0..size).contains(&from_start(index)) => return Ok(Span::At(from_start(index) as u64)),
        [Some(index)] => {
            let error = Error::new(format!("index {index} is outside axis {axis}, whose size is {size}"));
            return Err(error.advise("Indices count from 0, and negative ones from the end."));
        }
        [_, _, Some(0)] => return Err(Error::new(format!("the step in {text} is zero")).advise(SYNTAX)),
        [start, stop] => (start, stop, 1),
        [start, stop, step] => (start, stop, step.unwrap_or(1)),
        _ => return Err(unreadable()),
    };
    // Going backwards, -1 is the place before the first element.
    let (first, end) = if step > 0 { (0, size) } else { (size - 1, -1) };
    let bound = |given: Option<i128>, default| given.map_or(default, from_start).clamp(first.min(end), first.max(end));
    let (start, stop) = (bound(start, first), bound(stop, end));
    let distance = ((stop - start) * step.signum()).max(0) as u64;
    Ok(Span::Steps {
        start: start.max(0) as u64,
        step: step as i64,
        count: distance.div_ceil(step.unsigned_abs() as u64),
    })
}

#[cfg(test)]
mod tests {
    use super::super::samples::{counting, cut, streamed};

    #[test]
    fn slices_take_what_numpy_takes() {
        let cases: [(&str, &[u64], &[u8]); 11] = [
            ("0,:3", &[3], &[0, 1, 2]),
            ("-1", &[4], &[8, 9, 10, 11]),
            ("[1, -2]", &[], &[6]),
            ("...,1", &[3], &[1, 5, 9]),
            ("::2, 1::2", &[2, 2], &[1, 3, 9, 11]),
            ("::-1,::-1", &[3, 4], &[11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0]),
            ("1,99:0:-2", &[2], &[7, 5]),
            ("-99:99:9223372036854775807", &[1, 4], &[0, 1, 2, 3]),
            ("1:,", &[2, 4], &[4, 5, 6, 7, 8, 9, 10, 11]),
            ("2:1", &[0, 4], &[]),
            ("0,-99::-1", &[0], &[]),
        ];
        for whole in [counting(&[3, 4]), cut(&counting(&[3, 4]), 1, 1)] {
            for (text, dims, expected) in cases {
                let part = whole.slice(text).unwrap();
                assert_eq!((part.dims(), &streamed(&part)[..]), (dims, expected), "{text}");
                assert!(part.iter().map(|element| element.integer().unwrap() as u8).eq(expected.iter().copied()));
            }
        }
    }

    #[test]
    fn what_numpy_refuses_is_refused() {
        for text in ["3", "-4", "0,0,0", "::0", "a", ",0", "1:2:3:4", "...,...", "1.5"] {
            assert!(counting(&[3, 4]).slice(text).is_err(), "{text}");
        }
    }
}
