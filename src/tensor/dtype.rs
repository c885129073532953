//! TensorFlow's element types.

use std::fmt;

/// What kind of number a dtype holds. The quantised types are plain integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Float,
    Signed,
    Unsigned,
    Bool,
    Complex,
    /// Strings, resources and variants.
    Other,
}

macro_rules! dtypes {
    ($($variant:ident = $code:literal, $name:literal, $width:literal, $number:ident;)*) => {
        /// A base type: references (`DT_FLOAT_REF`) are read as what they refer to.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum DType { $($variant = $code,)* }

        /// In order of code, from 1.
        const TABLE: &[(DType, &str, usize, Number)] = &[$((DType::$variant, $name, $width, Number::$number),)*];
    };
}

dtypes! {
    Float32 = 1, "float32", 4, Float;
    Float64 = 2, "float64", 8, Float;
    Int32 = 3, "int32", 4, Signed;
    Uint8 = 4, "uint8", 1, Unsigned;
    Int16 = 5, "int16", 2, Signed;
    Int8 = 6, "int8", 1, Signed;
    String = 7, "string", 0, Other;
    Complex64 = 8, "complex64", 8, Complex;
    Int64 = 9, "int64", 8, Signed;
    Bool = 10, "bool", 1, Bool;
    Qint8 = 11, "qint8", 1, Signed;
    Quint8 = 12, "quint8", 1, Unsigned;
    Qint32 = 13, "qint32", 4, Signed;
    Bfloat16 = 14, "bfloat16", 2, Float;
    Qint16 = 15, "qint16", 2, Signed;
    Quint16 = 16, "quint16", 2, Unsigned;
    Uint16 = 17, "uint16", 2, Unsigned;
    Complex128 = 18, "complex128", 16, Complex;
    Float16 = 19, "float16", 2, Float;
    Resource = 20, "resource", 0, Other;
    Variant = 21, "variant", 0, Other;
    Uint32 = 22, "uint32", 4, Unsigned;
    Uint64 = 23, "uint64", 8, Unsigned;
    Float8E5m2 = 24, "float8_e5m2", 1, Float;
    Float8E4m3fn = 25, "float8_e4m3fn", 1, Float;
    Float8E4m3fnuz = 26, "float8_e4m3fnuz", 1, Float;
    Float8E4m3b11fnuz = 27, "float8_e4m3b11fnuz", 1, Float;
    Float8E5m2fnuz = 28, "float8_e5m2fnuz", 1, Float;
    Int4 = 29, "int4", 1, Signed;
    Uint4 = 30, "uint4", 1, Unsigned;
    Int2 = 31, "int2", 1, Signed;
    Uint2 = 32, "uint2", 1, Unsigned;
    Float4E2m1fn = 33, "float4_e2m1fn", 1, Float;
}

impl DType {
    /// From a `DataType` number. `None` for `DT_INVALID` and for types newer than this table.
    pub fn from_code(code: i32) -> Option<Self> {
        let base = if code > 100 { code - 100 } else { code };
        TABLE.get(usize::try_from(base).ok()?.checked_sub(1)?).map(|row| row.0)
    }

    /// From TensorFlow's Python name.
    pub fn from_name(name: &str) -> Option<Self> {
        TABLE.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub fn code(self) -> i32 {
        self as i32
    }

    /// TensorFlow's Python name.
    pub fn name(self) -> &'static str {
        TABLE[self as usize - 1].1
    }

    /// Bytes per element, if that is fixed. Types of fewer than eight bits take a whole byte.
    pub fn width(self) -> Option<usize> {
        Some(TABLE[self as usize - 1].2).filter(|&width| width > 0)
    }

    /// Whether it is an integer or a float.
    pub fn is_real(self) -> bool {
        matches!(self.number(), Number::Float | Number::Signed | Number::Unsigned)
    }

    pub fn number(self) -> Number {
        TABLE[self as usize - 1].3
    }
}

impl fmt::Display for DType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl serde::Serialize for DType {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_index_the_table_and_references_are_their_base() {
        assert!(TABLE.iter().all(|row| DType::from_code(row.0.code()) == Some(row.0)));
        assert_eq!(DType::from_code(101), Some(DType::Float32));
        assert_eq!([0, -1, 99, 100, i32::MIN].map(DType::from_code), [None; 5]);
    }
}
