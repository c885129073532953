//! Saving the outputs for NumPy. Each function returns the lines that tell what it saved.

use std::path::Path;

use hashbrown::HashSet;

use super::outputs::Fetched;
use crate::cli::out;
use crate::error::{Error, Result};
use crate::format::names::Names;
use crate::format::output::{Output, write_file};
use crate::model::Origin;
use crate::progress::Progress;
use crate::rewrite::arrays::within_folder;
use crate::tensor::{Npy, write_npz};
use crate::text::first_few;

pub fn to_file(fetched: &[Fetched<'_>], target: &Path, force: bool, origin: &Origin) -> Result<String> {
    let mut arrays = named_arrays(fetched)?;
    let wants_one = target.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy"));
    match &arrays[..] {
        [(_, only)] if wants_one => write_file(target, force, origin, |file| only.write(file, &Progress::default()))?,
        _ if wants_one => {
            return Err(Error::new(format!("a .npy file holds one array, and there are {} outputs", arrays.len()))
                .advise("Save them as FILE.npz, or choose one with --outputs."));
        }
        _ => {
            let mut names = Names::default();
            for (at, (name, _)) in arrays.iter_mut().enumerate() {
                *name = names.unique(&within_folder(name), at);
            }
            write_file(target, force, origin, |file| write_npz(&arrays, file, &Progress::default()))?
        }
    }
    Ok(format!("Saved {} to {}", first_few(arrays.iter().map(|array| &array.0), arrays.len()), target.display()))
}

/// A file for each output, as `saved_model_cli` writes them.
pub fn to_folder(fetched: &[Fetched<'_>], folder: &Path, force: bool, origin: &Origin) -> Result<Vec<String>> {
    let (mut output, mut lines, mut taken) = (Output::new(origin, force), Vec::new(), HashSet::new());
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

fn named_arrays(fetched: &[Fetched<'_>]) -> Result<Vec<(String, Npy)>> {
    let (mut arrays, mut seen) = (Vec::new(), HashSet::new());
    for output in fetched.iter().filter(|output| seen.insert(output.port.label())) {
        let name = output.port.label();
        let npy = Npy::new(output.values.clone()).map_err(|error| error.about(name))?;
        npy.conversion().inspect(|conversion| out::note(&format!("{name}: {conversion}")));
        output.quantization.inspect(|it| out::note(&format!("{name}: the stored integers are saved, with {it}")));
        arrays.push((name.to_owned(), npy));
    }
    Ok(arrays)
}
