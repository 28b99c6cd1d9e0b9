//! Bytes to text, and back to the same bytes.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

#[derive(Clone, Copy, Debug)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Default for Encoding {
    fn default() -> Self {
        Self(UTF_8)
    }
}

impl Encoding {
    /// The text keeps its byte order mark and its line ends.
    pub fn decode(bytes: &[u8]) -> (String, Self) {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        let encoding = encoding_rs::Encoding::for_bom(bytes)
            .map_or(detector.guess(None, Utf8Detection::Allow), |(marked, _)| marked);
        (encoding.decode_without_bom_handling(bytes).0.into_owned(), Self(encoding))
    }

    /// `None` if it lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        if self.0 == UTF_16LE || self.0 == UTF_16BE {
            let order = if self.0 == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Some(text.encode_utf16().flat_map(order).collect());
        }
        let (bytes, _, is_lossy) = self.0.encode(text);
        (!is_lossy).then(|| bytes.into_owned())
    }

    pub fn keeps_ascii(self) -> bool {
        self.0.is_ascii_compatible()
    }
}

/// With no byte order mark, and `\n` for every line end.
pub fn normalised(text: &str) -> String {
    text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n")
}
