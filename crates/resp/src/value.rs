//! A reply, decoded.

/// One reply of either protocol.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Any of the three spellings of nothing.
    Null,
    /// A status, such as `OK`.
    Simple(String),
    /// An error, starting with its code.
    Error(String),
    /// An integer.
    Integer(i64),
    /// A string of any bytes.
    Bulk(Vec<u8>),
    /// An array.
    Array(Vec<Value>),
    /// A double.
    Double(f64),
    /// A boolean.
    Boolean(bool),
    /// Keys with their values, in the order sent.
    Map(Vec<(Value, Value)>),
    /// A set, in the order sent.
    Set(Vec<Value>),
    /// Text for people to read, without its format's prefix.
    Verbatim(String),
    /// An integer of any size, in decimal.
    BigNumber(String),
    /// A message that answers no request.
    Push(Vec<Value>),
}

impl Value {
    /// The bytes of a string of any kind.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bulk(bytes) => Some(bytes),
            Self::Simple(text) | Self::Verbatim(text) => Some(text.as_bytes()),
            _ => None,
        }
    }

    /// The text of a string of any kind, if it is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    /// The number in an integer.
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(number) => Some(*number),
            _ => None,
        }
    }

    /// The elements of an array, a set or a push.
    pub fn as_slice(&self) -> Option<&[Value]> {
        match self {
            Self::Array(items) | Self::Set(items) | Self::Push(items) => Some(items),
            _ => None,
        }
    }

    /// The value under `name` in a map, or in the flat array that stands for a map in RESP2.
    pub fn field(&self, name: &str) -> Option<&Value> {
        let named = |key: &Value| key.as_str() == Some(name);
        match self {
            Self::Map(pairs) => pairs.iter().find(|it| named(&it.0)).map(|it| &it.1),
            Self::Array(items) => items.chunks(2).find(|it| named(&it[0]))?.get(1),
            _ => None,
        }
    }
}
