//! The last lines of a Python script, which name the best class of each output whose labels are known.

use super::call::Call;
use super::quote;
use super::template::render;
use crate::analysis::guide::{Classes, class_count};
use crate::format::files::{self, Whence};
use crate::model::Output;

const LINE_WIDTH: usize = 100;

/// `value` gives Python for an output's value, by its position and itself, if the script has that.
pub fn lines<'a>(call: &Call<'a>, value: impl Fn(usize, Output<'a>) -> Option<String>) -> String {
    let count = |output| class_count(call.analysis, output);
    let (classes, _) = Classes::of_outputs(call.analysis, &files::of(call.model), &call.outputs, count);
    let block = |(position, (&output, classes)): (usize, (&Output<'a>, Option<Classes>))| {
        let (classes, value) = (classes?, value(position, output)?);
        let best =
            if classes.are_ids { format!("np.ravel({value})") } else { format!("np.argmax({value}, -1).ravel()") };
        let about = quote::comment(&format!("{}, from {}", output.label(), classes.source));
        Some(render!("classes.py", about = about, labels = names(call, &classes), best = best))
    };
    call.outputs.iter().zip(classes).enumerate().filter_map(block).collect()
}

/// For a script that only has the value that it printed last.
pub fn of_only_output(call: &Call<'_>) -> String {
    if call.outputs.len() == 1 { lines(call, |_, _| Some("value".to_owned())) } else { String::new() }
}

/// For a script whose `outputs` are a dictionary by the signature's keys.
pub fn by_key(call: &Call<'_>) -> String {
    lines(call, |_, output| {
        let stated = call.signature?.outputs.iter().find(|stated| stated.output == Some(output.key()))?;
        Some(format!("outputs[{}]", quote::python(&stated.key)))
    })
}

/// A file is read if its lines are the names. From any other they are written out.
fn names(call: &Call<'_>, classes: &Classes) -> String {
    match &classes.plain_file {
        Some(file) if file.whence == Whence::Packed => {
            render!("packed_labels.py", path = quote::python(&call.path), name = quote::python(&file.name))
        }
        // The script may have changed into another folder by now.
        Some(file) if !super::paths::is_pattern(&call.path) => {
            render!("read_labels.py", path = quote::python(call.unpacking.path_of(file.member.path())))
        }
        _ => {
            let mut lines = vec![String::new()];
            for name in classes.names.iter().map(quote::python) {
                match lines.last_mut() {
                    Some(line) if line.is_empty() || line.len() + name.len() < LINE_WIDTH => {
                        *line += &format!(" {name},")
                    }
                    _ => lines.push(format!(" {name},")),
                }
            }
            format!("labels = [\n   {}\n]", lines.join("\n   "))
        }
    }
}
