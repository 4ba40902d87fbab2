//! A certificate's bytes: the magic, a little-endian version of 32 bits, then the hints in postcard's encoding.

use super::Certificate;

/// The section of an object that holds its certificate.
pub const SECTION: &str = ".downright.certificate";

const MAGIC: &[u8] = b"DRCERT\0\0";
/// Rises when a kind of hint is added, so that an older validator can tell a newer certificate from a damaged one.
const VERSION: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("the certificate is damaged")]
    Damaged,
    #[error("the certificate has format version {0}, and this Downright reads up to {VERSION}: use a newer one")]
    Newer(u32),
    #[error("the object holds several certificates, as `ld -r` leaves them: validate each object before merging")]
    Merged,
}

impl Certificate {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, [MAGIC, &VERSION.to_le_bytes()].concat()).expect("hints are plain data")
    }

    /// Takes memory in proportion to the bytes, whatever lengths they claim.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Unreadable> {
        let (version, hints) =
            bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or(Unreadable::Damaged)?;
        let decoded = match u32::from_le_bytes(*version) {
            0 => return Err(Unreadable::Damaged),
            version if version > VERSION => return Err(Unreadable::Newer(version)),
            1 => {
                postcard::take_from_bytes(hints).map(|(functions, rest)| (Self { functions, rules: Vec::new() }, rest))
            }
            _ => postcard::take_from_bytes(hints),
        };
        match decoded {
            Ok((certificate, [])) => Ok(certificate),
            Ok((_, rest)) if rest.starts_with(MAGIC) => Err(Unreadable::Merged),
            _ => Err(Unreadable::Damaged),
        }
    }
}
