//! Saving the outputs for NumPy. Each function returns the lines that tell what it saved.

use std::path::Path;

use super::outputs::Fetched;
use crate::cli::out;
use crate::error::{Error, Result};
use crate::format::output::{Output, write_file};
use crate::model::Origin;
use crate::progress::Progress;
use crate::tensor::{Npy, write_npz};
use crate::text::first_few;

pub fn to_file(fetched: &[Fetched<'_>], target: &Path, force: bool, origin: &Origin) -> Result<String> {
    let arrays = named_arrays(fetched)?;
    let wants_one = target.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy"));
    match &arrays[..] {
        [(_, only)] if wants_one => write_file(target, force, origin, |file| only.write(file, &Progress::default()))?,
        _ if wants_one => {
            return Err(Error::new(format!("a .npy file holds one array, and there are {} outputs", arrays.len()))
                .advise("Save them as FILE.npz, or choose one with --outputs."));
        }
        _ => write_file(target, force, origin, |file| write_npz(&arrays, file, &Progress::default()))?,
    }
    Ok(format!("Saved {} to {}", first_few(arrays.iter().map(|array| array.0), arrays.len()), target.display()))
}

/// A file for each output, as `saved_model_cli` writes them.
pub fn to_folder(fetched: &[Fetched<'_>], folder: &Path, force: bool, origin: &Origin) -> Result<Vec<String>> {
    let (mut output, mut lines, mut taken) = (Output::new(origin, force), Vec::new(), hashbrown::HashSet::new());
    output.folder(folder)?;
    for (name, array) in named_arrays(fetched)? {
        // A model's names must not lead out of the folder.
        let target = folder.join(format!("{}.npy", name.replace(['/', '\\', ':'], "_")));
        if !taken.insert(target.clone()) {
            return Err(Error::new("two outputs would have this name").advise("Use -o FILE.npz.").in_file(&target));
        }
        output.file(&target, |file| array.write(file, &Progress::default()))?;
        lines.push(format!("Output {name} is saved to {}", target.display()));
    }
    output.commit().map(|()| lines)
}

fn named_arrays<'a>(fetched: &'a [Fetched<'_>]) -> Result<Vec<(&'a str, Npy)>> {
    let mut arrays: Vec<(&str, Npy)> = Vec::new();
    for output in fetched {
        let name = output.port.label();
        if arrays.iter().any(|array| array.0 == name) {
            continue;
        }
        let npy = Npy::new(output.values.clone()).map_err(|error| error.about(name))?;
        npy.conversion().inspect(|conversion| out::note(&format!("{name}: {conversion}")));
        output.quantization.inspect(|it| out::note(&format!("{name}: the stored integers are saved, with {it}")));
        arrays.push((name, npy));
    }
    Ok(arrays)
}
