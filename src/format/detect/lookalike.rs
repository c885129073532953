//! Files that get mistaken for TensorFlow models: how to recognise each, and what to tell the user.

use memchr::memmem;

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookalike {
    Empty,
    Zeros,
    CutShort,
    LfsPointer,
    Html,
    Xml,
    Json,
    LabelMap,
    PipelineConfig,
    MediaPipe,
    Caffe,
    Onnx,
    PyTorch,
    Pickle,
    Safetensors,
    Gguf,
    NumPy,
    TfRecord,
    Archive,
    Image,
    OtherText,
    OtherBinary,
}

const HEAD_BYTES: usize = 1 << 16;

fn head(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(HEAD_BYTES)]
}

impl Lookalike {
    pub(super) fn by_magic(bytes: &[u8]) -> Option<Self> {
        Some(match bytes {
            [] => Self::Empty,
            [0x80, 2, 0x8a, 0x0a, 0x6c, 0xfc, 0x9c, 0x46, ..] => Self::PyTorch,
            [0x80, 2..=5, ..] => Self::Pickle,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::NumPy,
            [b'G', b'G', b'U', b'F', ..] => Self::Gguf,
            [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..] => Self::Safetensors,
            [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] => Self::Image,
            [0xfd, b'7', b'z', b'X', b'Z', ..] | [b'7', b'z', 0xbc, 0xaf, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                Self::Archive
            }
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', ..] | [b'R', b'a', b'r', b'!', ..] => Self::Archive,
            _ if matches!(bytes.get(257..263), Some(b"ustar\0" | b"ustar ")) => Self::Archive,
            _ if bytes.len() >= 64 && head(bytes).iter().all(|&byte| byte == 0) => Self::Zeros,
            _ => return None,
        })
    }

    /// By the name of the first member, which these writers choose predictably.
    pub(super) fn of_zip(bytes: &[u8]) -> Option<Self> {
        let length = usize::from(u16::from_le_bytes(*bytes.get(26..)?.first_chunk()?));
        let name = bytes.get(30..30 + length)?;
        let tail = &bytes[bytes.len().saturating_sub(HEAD_BYTES)..];
        if name.ends_with(b".npy") {
            Some(Self::NumPy)
        } else {
            (name.ends_with(b"/data.pkl") || memmem::find(tail, b"/data.pkl").is_some()).then_some(Self::PyTorch)
        }
    }

    pub(super) fn by_opening_text(text: &[u8]) -> Option<Self> {
        let opening = head(text.trim_ascii_start()).to_ascii_lowercase();
        let mentions = |word: &str| memmem::find(&opening, word.as_bytes()).is_some();
        Some(match opening.first() {
            None => Self::Empty,
            _ if opening.starts_with(b"version https://git-lfs") => Self::LfsPointer,
            Some(b'<') if mentions("<!doctype html") || mentions("<html") => Self::Html,
            Some(b'<') => Self::Xml,
            Some(b'{' | b'[') => Self::Json,
            _ => return None,
        })
    }

    pub(super) fn by_field_name(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"item" => Self::LabelMap,
            b"model" | b"train_config" | b"eval_config" | b"train_input_reader" => Self::PipelineConfig,
            b"layer" | b"layers" => Self::Caffe,
            b"ir_version" => Self::Onnx,
            b"input_stream" | b"output_stream" => Self::MediaPipe,
            _ => return None,
        })
    }
}

impl From<Lookalike> for Error {
    fn from(lookalike: Lookalike) -> Self {
        use Lookalike::*;
        const AGAIN: &str = "Download or copy it again.";
        const ELSEWHERE: &str = "tftui reads TensorFlow's formats only; Netron opens this one.";
        const OPENS: &str = "tftui opens GraphDefs, .meta files, SavedModels, checkpoints, event logs, and TFLite, Keras and TensorFlow.js models.";
        let (cause, advice) = match lookalike {
            Empty => ("the file is empty", "The download or export wrote nothing, so run it again."),
            Zeros => ("the file starts with nothing but zeros, as an unfinished download does", AGAIN),
            CutShort => ("the file is cut short before its graph begins", AGAIN),
            LfsPointer => (
                "this is a Git LFS pointer, and the real file was never fetched",
                "Run `git lfs pull` in its repository.",
            ),
            Html => (
                "this is an HTML page that was saved in place of the model",
                "Download it again by its raw or direct link.",
            ),
            Xml => (
                "this is XML, perhaps a server's error message or an OpenVINO model",
                "Read it to see, and check where the file came from.",
            ),
            Json => (
                "this is JSON, not a model file",
                "tftui opens the model.json of TensorFlow.js, and what Keras's to_json() writes.",
            ),
            LabelMap => (
                "this is an Object Detection label map, which only names classes",
                "Open the model that came with it, such as frozen_inference_graph.pb.",
            ),
            PipelineConfig => (
                "this is an Object Detection pipeline config, which holds no graph",
                "Open the checkpoint or the exported model that came with it.",
            ),
            MediaPipe => ("this is a MediaPipe graph of calculators", "Open the .tflite files that it names."),
            Caffe => ("this is a Caffe model", ELSEWHERE),
            Onnx => ("this is an ONNX model", ELSEWHERE),
            PyTorch => ("this is a PyTorch file", ELSEWHERE),
            Pickle => {
                ("this is a Python pickle", "tftui never unpickles. Export the model from the program that wrote it.")
            }
            Safetensors => ("this is a safetensors file", ELSEWHERE),
            Gguf => ("this is a GGUF model", ELSEWHERE),
            NumPy => ("this is a NumPy file, which holds arrays and no model", "Read it with numpy.load."),
            TfRecord => {
                ("this is a TFRecord of data, not a model or an event log", "Read it with tf.data.TFRecordDataset.")
            }
            Archive => (
                "this is an archive, and of those tftui reads only zip, tar and tar.gz",
                "Unpack it, then open the model inside.",
            ),
            Image => ("this is an image", OPENS),
            OtherText => ("this is text, but not a model in protobuf's text format", OPENS),
            OtherBinary => ("this is not a model that tftui knows, or its start is damaged", OPENS),
        };
        match lookalike {
            Empty | Zeros | CutShort | LfsPointer | Html => Self::damaged(cause).advise(advice),
            _ => Self::unsupported(cause).advise(advice),
        }
    }
}
