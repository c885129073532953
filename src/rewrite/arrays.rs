//! Saving the weights of any model as named arrays, for NumPy, PyTorch or JAX.

use std::collections::BTreeMap;
use std::path::Path;

use super::Written;
use crate::analysis::parameters::Entry;
use crate::error::{Error, Result};
use crate::format::names::Names;
use crate::format::output::{Output, without_gz};
use crate::model::{Origin, WeightSource};
use crate::progress::Progress;
use crate::tensor::{DType, Npy, safetensors_dtype, write_npz, write_safetensors};
use crate::text::first_few;

/// The one name in a safetensors file that is not an array's.
const METADATA_KEY: &str = "__metadata__";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Npz,
    Safetensors,
}

impl Container {
    pub fn for_file(target: &Path) -> Result<Self> {
        match without_gz(target).extension().map(|ending| ending.to_ascii_lowercase()) {
            Some(ending) if ending == "npz" => Ok(Self::Npz),
            Some(ending) if ending == "safetensors" => Ok(Self::Safetensors),
            _ => Err(Error::new("the name does not tell a format for weights")
                .advise("End it in .npz or .safetensors. `tftui resave` writes a checkpoint.")
                .in_file(target)),
        }
    }
}

/// Weights that are ready to be written.
pub struct Arrays {
    container: Container,
    pub arrays: Vec<(String, Npy)>,
    pub warnings: Vec<String>,
}

/// A name in a zip archive is a path to whoever unpacks it, and must not lead out of their folder.
pub fn within_folder(name: &str) -> String {
    let parts = name.split_inclusive(['/', '\\']).enumerate();
    let harmless = |(at, part): (usize, &str)| match part.trim_end_matches(['/', '\\']) {
        ".." => format!("_{part}"),
        "" if at == 0 => format!("_{part}"),
        _ => part.to_owned(),
    };
    parts.map(harmless).collect()
}

impl Arrays {
    /// With `dequantize`, quantised tensors become the real numbers that they stand for.
    pub fn plan<'a>(entries: impl Iterator<Item = &'a Entry>, container: Container, dequantize: bool) -> Result<Self> {
        let (mut arrays, mut names) = (Vec::new(), Names::default());
        names.claim(METADATA_KEY);
        let mut remarks: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for Entry { name, source, tensor, .. } in entries {
            let mut remark = |text: &str| remarks.entry(text.to_owned()).or_default().push(name);
            if matches!(tensor.dtype, DType::Resource | DType::Variant) {
                remark("opaque values are left out");
                continue;
            }
            let values = match (tensor.is_quantized(), dequantize) {
                (true, true) => tensor.dequantized().and_then(|real| real.values()),
                _ => tensor.values(),
            };
            let mut array = values.and_then(Npy::new).map_err(|error| error.about(name))?;
            if container == Container::Safetensors {
                array = if safetensors_dtype(tensor.dtype).is_some() { array.with_own_dtype() } else { array };
                if safetensors_dtype(array.dtype()).is_none() {
                    remark(&format!("safetensors has no {}, which .npz has; left out", tensor.dtype));
                    continue;
                }
            }
            if tensor.is_quantized() && !dequantize {
                remark("saved as stored integers, without their scales (--dequantize saves the real numbers)");
            } else if array.dtype() != tensor.dtype && !tensor.is_quantized() {
                remark(&format!("{} is saved as {}, with the same values", tensor.dtype, array.dtype()));
            }
            if *source == WeightSource::InitialValue {
                remark("the initial value is saved, not a trained one");
            }
            let safe = if container == Container::Npz { within_folder(name) } else { name.clone() };
            let unique = names.unique(&safe, arrays.len());
            if unique != *name {
                remark("saved under another name, since its own is taken or is no safe path");
            }
            arrays.push((unique, array));
        }
        if arrays.is_empty() {
            return Err(
                Error::missing("there are no weights to save").advise("`tftui weights --all` lists every tensor.")
            );
        }
        let warnings = remarks.iter().map(|(text, names)| format!("{text}: {}", first_few(names, names.len())));
        Ok(Self { container, arrays, warnings: warnings.collect() })
    }

    /// How far [`Arrays::write`] advances its progress.
    pub fn bytes(&self) -> u64 {
        self.arrays.iter().map(|(_, array)| array.data_size()).fold(0, u64::saturating_add)
    }

    pub fn write(&self, target: &Path, force: bool, origin: &Origin, progress: &Progress) -> Result<Written> {
        let mut output = Output::new(origin, force);
        let bytes = output.file(target, |file| match self.container {
            Container::Npz => write_npz(&self.arrays, file, progress),
            Container::Safetensors => write_safetensors(&self.arrays, file, progress),
        })?;
        output.commit()?;
        Ok(Written { path: target.to_owned(), bytes, warnings: self.warnings.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_a_folder() {
        let names = ["a/b..c/.ATTRIBUTES", "../a", "/etc/a", "a\\..\\b"].map(within_folder);
        assert_eq!(names, ["a/b..c/.ATTRIBUTES", "_../a", "_/etc/a", "a\\_..\\b"]);
    }
}
