//! What `tftui run --input` reads, seen through a model that returns its input.

use std::io::Cursor;

use serde_json::{Value, json as value};

use crate::{Scratch, json, refusal, tftui};

/// A graph whose output `y` is its input `x`.
struct Echo(Scratch, String);

pub fn placeholder(name: &str, dtype: &str, sizes: &[i64]) -> String {
    let dims: String = sizes.iter().map(|size| format!("dim {{ size: {size} }} ")).collect();
    format!(
        "versions {{ producer: 100 }} node {{ name: '{name}' op: 'Placeholder' \
         attr {{ key: 'dtype' value {{ type: DT_{dtype} }} }} attr {{ key: 'shape' value {{ shape {{ {dims} }} }} }} }}\n"
    )
}

impl Echo {
    fn new(dtype: &str, sizes: &[i64]) -> Self {
        let scratch = Scratch::default();
        let identity =
            format!("node {{ name: 'y' op: 'Identity' input: 'x' attr {{ key: 'T' value {{ type: DT_{dtype} }} }} }}");
        let model = scratch.file("model.pbtxt", placeholder("x", dtype, sizes) + &identity);
        Self(scratch, model)
    }

    /// The shape and the values.
    fn given(&self, source: &str, flags: &[&str]) -> Value {
        let answer = json(&[&["run", &self.1, "--input", &format!("x={source}")], flags].concat());
        value!([answer["outputs"][0]["shape"], answer["outputs"][0]["values"]])
    }

    fn reads(&self, name: &str, content: impl AsRef<[u8]>) -> Value {
        self.given(&self.0.file(name, content), &[])
    }

    #[track_caller]
    fn refuses(&self, source: &str, because: &str) {
        let said = refusal(&["run", &self.1, "--input", &format!("x={source}")]);
        assert!(said.contains(because), "{said}");
    }
}

fn npy(descr: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn npy_files_are_read_in_any_order_of_bytes_and_axes() {
    let echo = Echo::new("INT32", &[-1, 3]);
    let expected = value!([[2, 3], [1, 2, 3, 4, 5, 6]]);
    assert_eq!(echo.reads("a.npy", npy("|u1", false, "2, 3", &[1, 2, 3, 4, 5, 6])), expected);
    assert_eq!(echo.reads("a.npy", npy(">i2", true, "2L, 3L", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6])), expected);
    echo.refuses(&echo.0.file("b.npy", npy("|u1", false, "2, 3", &[1])), "takes 6 bytes, and it has 1");
    echo.refuses(&echo.0.file("b.npy", npy("|O", false, "1, 3", b"pickle")), "Python objects");
    echo.refuses(&echo.0.file("b.npy", "<html>"), "does not begin as a .npy file");
    let text = npy("<U2", false, "2,", &[0xe9, 0, 0, 0, 0, 0, 0, 0, b'a', 0, 0, 0, b'b', 0, 0, 0]);
    assert_eq!(Echo::new("STRING", &[-1]).reads("a.npy", text), value!([[2], ["é", "ab"]]));
}

#[test]
fn saved_outputs_can_be_fed_again() {
    let echo = Echo::new("FLOAT", &[-1, 2]);
    let (saved, expected) = (echo.0.path("out.npz"), value!([[1, 2], [1.5, -2.0]]));
    assert_eq!(echo.given("[[1.5, -2]]", &["-o", &saved]), expected);
    assert_eq!(echo.given(&saved, &[]), expected);
    assert_eq!(echo.given(&format!("{saved}[y:0]"), &[]), expected);
    echo.refuses(&format!("{saved}[z]"), "The only one is y:0");
    assert!(refusal(&["run", &echo.1, "-o", &saved]).contains("--force"));
}

#[test]
fn a_wrong_value_is_told_what_was_expected() {
    let echo = Echo::new("UINT8", &[-1, 2]);
    echo.refuses("[[1, 2, 3]]", "input x:0: expected uint8 [?, 2], but got int64 [1, 3]");
    echo.refuses("[[1, 256]]", "the value 256.0, which no uint8 is");
    echo.refuses("[[1, 0.5]]", "the value 0.5");
    echo.refuses("[[1, \"a\"]]", "the value \"a\"");
    echo.refuses("[[1, 2], [3]]", "[0] has 2 items, and [1] has 1 item");
    echo.refuses("[[1, 2]", "not valid JSON");
    assert!(refusal(&["run", &echo.1, "--input", "z=1"]).contains("The model takes x:0 (uint8 [?, 2])"));
    assert_eq!(echo.given("[1, 2]", &[]), value!([[1, 2], [1, 2]]));
    let wide = Echo::new("INT64", &[]);
    assert_eq!(wide.given("9007199254740993", &[]), value!([[], [9007199254740993i64]]));
}

#[test]
fn json_is_read_as_programs_and_people_write_it() {
    let echo = Echo::new("FLOAT", &[-1, 2]);
    for text in [
        "\u{feff}[[1.5, 2], [3, 4]]\r\n",
        "[1.5, 2]\n[3, 4]\n",
        "// two rows\n[(1.5, 2.), (3, +4),]",
        r#"{"signature_name": "s", "instances": [{"x": [1.5, 2]}, {"x": [3, 4]}]}"#,
        r#"{"inputs": {"x": [[1.5, 2], [3, "4"]]}}"#,
        r#"{"shape": [2, 2], "values": [1.5, 2, 3, 4]}"#,
    ] {
        assert_eq!(echo.reads("a.json", text), value!([[2, 2], [1.5, 2.0, 3.0, 4.0]]), "{text}");
    }
    assert_eq!(echo.given("[[Infinity, -inf]]", &[]), value!([[1, 2], ["inf", "-inf"]]));
}

#[test]
fn csv_is_read_as_spreadsheets_save_it() {
    let echo = Echo::new("FLOAT", &[-1, 2]);
    for text in [
        "1.5,2\n-3,4000.25",
        "\u{feff}Report; 2 rows\r\n\r\na,b\r\n\"1.5\", 2\r\n,\r\n-3,\"4,000.25\",\r\n",
        "sep=;\ra;b\r1,5;2\r\u{2212}3;4.000,25\r",
        "1,5\t2\n-3\t4 000,25\n",
        "# saved by NumPy\n1.5e+00 2.0e+00\n-3.0e+00  4.00025e+03\n",
        ",0,1\n0,1.5,2\n1,-3,4000.25\n",
    ] {
        assert_eq!(echo.reads("a.csv", text), value!([[2, 2], [1.5, 2.0, -3.0, 4000.25]]), "{text}");
    }
    for (text, because) in [
        ("a;b\n1,500;2\n", "line 2, column 1: 1,500 may be 1500 or 1.5"),
        ("0,1\n0.5,1.5\n", "may be the columns' names"),
        ("1,2\n\n3,NA\n", "line 3, column 2: \"NA\" is not a number"),
        ("1,2\n3\n", "line 2 has 1 cell, and line 1 has 2"),
        ("a,b,label\n1,2,0\n", "1 row of 3 columns (a, b, label)"),
    ] {
        echo.refuses(&echo.0.file("b.csv", text), because);
    }
    let images = Echo::new("INT32", &[-1, 2, 2, 1]);
    assert_eq!(images.reads("a.csv", "1,2,3,4\n"), value!([[1, 2, 2, 1], [1, 2, 3, 4]]));
    assert_eq!(images.reads("a.csv", "1,2\n3,4\n"), value!([[1, 2, 2, 1], [1, 2, 3, 4]]));
}

/// A red pixel and then a blue one with a fifth of green.
fn png() -> Vec<u8> {
    let (image, mut file) = (image::RgbImage::from_raw(2, 1, vec![255, 0, 0, 0, 51, 255]), Cursor::new(Vec::new()));
    image.expect("six values").write_to(&mut file, image::ImageFormat::Png).expect("a PNG");
    file.into_inner()
}

#[test]
fn an_image_is_fitted_to_the_layout_and_the_range() {
    let last = Echo::new("FLOAT", &[-1, -1, -1, 3]);
    assert_eq!(last.reads("a.png", png()), value!([[1, 1, 2, 3], [1.0, 0.0, 0.0, 0.0, 0.2, 1.0]]));
    let chosen = last.given(&last.0.path("a.png"), &["--image-range", "-1..1", "--image-channels", "bgr"]);
    assert_eq!(chosen[1], value!([-1.0, -1.0, 1.0, 1.0, -0.6, -1.0]));
    assert!(
        tftui(&["run", &last.1, "--input", &last.0.path("a.png")]).stderr.contains("a 2×1 image, as RGB from 0 to 1")
    );
    let first = Echo::new("UINT8", &[1, 3, 2, 2]);
    assert_eq!(first.reads("a.png", png())[1], value!([255, 0, 255, 0, 0, 51, 0, 51, 0, 255, 0, 255]));
    // Grey is 0.299 R + 0.587 G + 0.114 B.
    assert_eq!(Echo::new("INT8", &[1, 1, 2, 1]).reads("a.png", png())[1], value!([76 - 128, 59 - 128]));
    last.refuses(&last.0.file("cut.png", &png()[..45]), "cut short or damaged");
    assert!(Echo::new("STRING", &[-1]).reads("a.png", png())[1][0]["base64"].is_string());
}

#[test]
fn sound_is_mixed_and_padded_to_fit() {
    let sample_format = hound::SampleFormat::Int;
    let spec = hound::WavSpec { channels: 2, sample_rate: 8000, bits_per_sample: 16, sample_format };
    let mut file = Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut file, spec).expect("a header");
    [16384i16, 0, -32768, -16384].into_iter().for_each(|sample| writer.write_sample(sample).expect("a sample"));
    writer.finalize().expect("a WAV");
    let wav = file.into_inner();
    assert_eq!(Echo::new("FLOAT", &[-1, 2]).reads("a.wav", &wav), value!([[2, 2], [0.5, 0.0, -1.0, -0.5]]));
    assert_eq!(
        Echo::new("INT16", &[-1, 9]).reads("a.wav", &wav),
        value!([[1, 9], [8192, -24576, 0, 0, 0, 0, 0, 0, 0]])
    );
    let features = Echo::new("FLOAT", &[-1, 49, 40]);
    features.refuses(&features.0.file("a.wav", &wav), "2 samples at 8,000 Hz");
}

#[test]
fn samples_follow_the_seed() {
    let echo = Echo::new("FLOAT", &[-1, 3]);
    let [first, again, other] = ["1", "1", "2"].map(|seed| echo.given("random", &["--seed", seed]));
    assert!(first == again && first != other && first[0] == value!([1, 3]));
    assert_eq!(echo.given("ones", &["--input-shape", "x=2,3"])[0], value!([2, 3]));
    assert!(tftui(&["run", &echo.1]).stderr.contains("x:0: float32 [1, 3], random from 0 to 1 (seed 0)"));
}

#[test]
fn the_flags_of_saved_model_cli_evaluate_no_python() {
    let echo = Echo::new("FLOAT", &[-1, 2]);
    let run = tftui(&[
        "run",
        "--dir",
        &echo.1,
        "--input_exprs",
        "x=np.ones((1, 2), dtype=np.float32)",
        "--outdir",
        &echo.0.path("o"),
    ]);
    assert!(run.stdout.starts_with("Result for output key y:0:\n[[1.0"), "{}{}", run.stdout, run.stderr);
    let again = json(&["run", "--dir", &echo.1, "--inputs", &format!("x={}", echo.0.path("o/y_0.npy"))]);
    assert_eq!(again["outputs"][0]["values"], value!([1.0, 1.0]));
    assert!(refusal(&["run", &echo.1, "--input_exprs", "x=[[1, 2 * 3]]"]).contains("evaluates no Python"));

    let strings = Echo::new("STRING", &[-1]);
    let example = json(&["run", &strings.1, "--input_examples", "x=[{'a': [7]}]"]);
    assert_eq!(example["outputs"][0]["values"][0], "\n\x0c\n\n\n\x01a\x12\x05\x1a\x03\n\x01\x07");
}
