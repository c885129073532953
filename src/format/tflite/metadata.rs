//! What the publisher says of each input and output, in the FlatBuffer named `TFLITE_METADATA`.

use super::file::ModelFile;
use super::flatbuffer::Table;
use crate::error::Result;
use crate::model::card::{Card, Colours, NamedFile, Purpose, Scaling, TensorCard, spelled};
use crate::model::{Ends, OutputRef};

const ENTRIES: usize = 6;
/// More numbers than an image has channels would only flood the screen.
const MOST_NUMBERS: usize = 64;

/// Metadata is optional, so a model with one that cannot be read has none.
pub fn card(file: &ModelFile<'_>, root: Table<'_>, ends: &Ends) -> Option<Card> {
    let entry = root.tables(ENTRIES).ok()?.into_iter().find(|it| it.bytes(0) == Ok(b"TFLITE_METADATA"))?;
    let bytes = file.buffer(entry.scalar(1).ok()?).ok()?;
    read(Table::root(&bytes, file.budget).ok()?, ends).ok()
}

fn read(model: Table<'_>, ends: &Ends) -> Result<Card> {
    let mut card = Card { files: files(model, 6)?, ..Card::default() };
    let Some(&subgraph) = model.tables(3)?.first() else { return Ok(card) };
    card.files.extend(files(subgraph, 4)?);
    for (slot, tensors) in [(2, &ends.inputs), (3, &ends.outputs)] {
        // Only their order pairs the entries with the tensors.
        let tables = subgraph.tables(slot)?;
        for (&table, &tensor) in tables.iter().zip(tensors).filter(|_| tables.len() == tensors.len()) {
            let mut own = tensor_card(table, tensor)?;
            // A tokeniser that makes several inputs at once is stated for the subgraph.
            let shared = if slot == 2 { subgraph.tables(5)? } else { Vec::new() };
            table.tables(4)?.into_iter().chain(shared).try_for_each(|unit| add_process(&mut own, unit))?;
            card.tensors.push(own);
        }
    }
    Ok(card)
}

fn tensor_card(table: Table<'_>, tensor: OutputRef) -> Result<TensorCard> {
    let (name, description, files) = (table.text(0)?, table.text(1)?, files(table, 6)?);
    let (colours, scaling, sample_rate, remarks) = Default::default();
    let mut card = TensorCard { tensor, name, description, colours, scaling, sample_rate, remarks, files };
    if let Some(content) = table.table(3)? {
        match (content.scalar::<u8>(0)?, content.table(1)?) {
            (2, Some(image)) => {
                card.colours = [None, Some(Colours::Rgb), Some(Colours::Grey)]
                    .get(usize::from(image.scalar::<u8>(0)?))
                    .copied()
                    .flatten();
                if let Some(size) = image.table(1)? {
                    let (width, height) = (size.scalar::<u32>(0)?, size.scalar::<u32>(1)?);
                    card.remarks.push(("size", format!("{width} wide and {height} high by default")));
                }
            }
            (3, Some(boxes)) => card.remarks.extend(box_layout(boxes)?.map(|layout| ("boxes", layout))),
            (4, Some(audio)) => card.sample_rate = Some(audio.scalar(0)?).filter(|&rate| rate > 0),
            _ => {}
        }
    }
    if let Some(stats) = table.table(5)? {
        let (most, least) = (stats.numbers::<f32>(0)?, stats.numbers::<f32>(1)?);
        if [&most, &least].iter().all(|numbers| (1..=MOST_NUMBERS).contains(&numbers.len())) {
            card.remarks.push(("range", format!("the tensor holds {} to {}", spelled(&least), spelled(&most))));
        }
    }
    Ok(card)
}

/// The stored `index` says where in the tensor each number of the usual order is.
fn box_layout(boxes: Table<'_>) -> Result<Option<String>> {
    let usual = match boxes.scalar::<u8>(1)? {
        1 => ["left", "top", "right", "bottom"],
        2 => ["left", "top", "width", "height"],
        3 => ["centre x", "centre y", "width", "height"],
        _ => return Ok(None),
    };
    let index = Some(boxes.numbers::<u32>(0)?).filter(|index| !index.is_empty()).unwrap_or(vec![0, 1, 2, 3]);
    let at = |place| usual.get(index.iter().position(|&it| it == place)?).copied();
    let unit = if boxes.scalar::<u8>(2)? == 1 { "in pixels" } else { "as shares of the image" };
    Ok((0..4).map(at).collect::<Option<Vec<_>>>().map(|order| format!("{}, {unit}", order.join(", "))))
}

fn add_process(card: &mut TensorCard, unit: Table<'_>) -> Result<()> {
    let Some(options) = unit.table(1)? else { return Ok(()) };
    let (tokeniser, slots): (_, &[usize]) = match unit.scalar::<u8>(0)? {
        1 => {
            let scaling = Scaling::new(options.numbers(0)?, options.numbers(1)?);
            card.scaling = scaling.filter(|scaling| scaling.channels() <= MOST_NUMBERS);
            return Ok(());
        }
        3 => {
            card.remarks.push(("threshold", format!("scores below {} are to be ignored", options.scalar::<f32>(0)?)));
            return Ok(());
        }
        4 => ("BERT's WordPiece".to_owned(), &[0]),
        5 => ("SentencePiece".to_owned(), &[0, 1]),
        6 => (format!("split at {}", options.text(0)?), &[1]),
        _ => return Ok(()),
    };
    let mut text = tokeniser;
    for &slot in slots {
        for NamedFile { name, .. } in files(options, slot)? {
            text += &format!(", with {name}");
            card.files.push(NamedFile { name, purpose: Purpose::Vocabulary });
        }
    }
    card.remarks.push(("tokens", text));
    Ok(())
}

fn files(table: Table<'_>, slot: usize) -> Result<Vec<NamedFile>> {
    use Purpose::{Calibration, Description, IdLabels, Index, Labels, Other, Vocabulary};
    let file = |file: Table<'_>| {
        let purposes = [Other, Description, Labels, IdLabels, Calibration, Vocabulary, Index];
        let purpose = purposes.get(usize::from(file.scalar::<u8>(2)?)).copied().unwrap_or(Other);
        Ok(NamedFile { name: file.text(0)?, purpose })
    };
    table.tables(slot)?.into_iter().map(file).collect()
}
