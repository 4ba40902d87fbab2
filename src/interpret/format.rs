//! `printf`'s templates. Each conversion is checked against its argument, and then left to the host's `snprintf`.

use std::ffi::{CString, c_char, c_int};

use downright_ir::Type;
use downright_ir::semantics::{Halt, Run, Scalar};

use super::libc::Caller;

const MISMATCH: Halt = Halt::Undefined("a format that does not fit its arguments");
/// The greatest width or precision.
const MAX_FIELD: i64 = 1 << 24;

/// `print` is `snprintf` with all but its buffer and size given.
fn printed(print: impl Fn(*mut c_char, usize) -> c_int) -> Vec<u8> {
    let length = print(std::ptr::null_mut(), 0).max(0) as usize;
    let mut bytes = vec![0u8; length + 1];
    print(bytes.as_mut_ptr().cast(), bytes.len());
    bytes.truncate(length);
    bytes
}

fn take<'t>(rest: &mut &'t [u8], set: &[u8]) -> &'t [u8] {
    rest.split_off(..rest.iter().take_while(|byte| set.contains(byte)).count()).unwrap_or_default()
}

pub fn format<'d>(caller: &mut Caller<'_, '_, 'd, '_>, mut rest: &[u8], arguments: &[Scalar<'d>]) -> Run<Vec<u8>> {
    let (mut out, mut arguments) = (Vec::new(), arguments.iter().copied());
    let mut next = |ty: Type| arguments.next().filter(|argument| argument.ty == ty).ok_or(MISMATCH);
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let mut field = |rest: &mut &[u8]| {
            let number = match take(rest, b"*") {
                [] => {
                    str::from_utf8(take(rest, b"0123456789")).ok().and_then(|digits| digits.parse().ok()).unwrap_or(0)
                }
                _ => i64::from(caller.bits(next(Type::I32)?)? as i32),
            };
            (number.abs() <= MAX_FIELD).then_some(number as c_int).ok_or_else(|| Halt::unmodelled("so wide a field"))
        };
        let (flags, width) = (take(&mut rest, b"-+ #0"), field(&mut rest)?);
        let precision = if take(&mut rest, b".").is_empty() { -1 } else { field(&mut rest)? };
        let (length, conversion) = (take(&mut rest, b"hljztL"), *rest.split_off_first().ok_or(MISMATCH)?);
        let template =
            CString::new([&b"%"[..], flags, b"*.*", length, &[conversion]].concat()).map_err(|_| MISMATCH)?;
        macro_rules! convert {
            ($value:expr) => {{
                let value = $value;
                // SAFETY: the template is one conversion, which takes two `int`s and a value of this type.
                printed(|to, size| unsafe { libc::snprintf(to, size, template.as_ptr(), width, precision, value) })
            }};
        }
        let is_integer = b"diouxX".contains(&conversion);
        out.extend(match (length, conversion) {
            (b"", b'%') => vec![b'%'],
            (b"", b'c') => convert!(caller.bits(next(Type::I32)?)? as c_int),
            (b"" | b"h" | b"hh", _) if is_integer => convert!(caller.bits(next(Type::I32)?)? as c_int),
            (b"l" | b"ll" | b"j" | b"z" | b"t", _) if is_integer => convert!(caller.bits(next(Type::I64)?)?),
            (b"" | b"l", _) if b"aAeEfFgG".contains(&conversion) => {
                convert!(f64::from_bits(caller.bits(next(Type::DOUBLE)?)?))
            }
            (b"", b'p') => convert!(std::ptr::without_provenance::<u8>(caller.bits(next(Type::PTR)?)? as usize)),
            (b"", b's') => {
                let mut text = caller.prefix(next(Type::PTR)?, precision as u64)?;
                text.push(0);
                convert!(text.as_ptr())
            }
            _ => {
                return Err(Halt::unmodelled(format!(
                    "the conversion `%{}{}`",
                    length.escape_ascii(),
                    conversion.escape_ascii()
                )));
            }
        });
    }
    Ok(out)
}
