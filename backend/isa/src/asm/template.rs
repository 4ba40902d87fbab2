//! Fills operands into a template.

use super::{Argument, Syntax};

/// Stays in the text until the module's templates are numbered.
pub(super) const UNIQUE_NUMBER: &[u8] = b"${:uid}";

/// `arguments` has nothing for an operand that cannot be named.
pub fn fill(
    template: &[u8],
    arguments: &[Option<Argument>],
    syntax: &dyn Syntax,
    intel: bool,
) -> Result<Vec<u8>, String> {
    let (mut text, mut rest) = (Vec::with_capacity(template.len()), template);
    // Which of the dialects' alternatives the text is in, if in any.
    let mut variant = None;
    while let Some((&first, after)) = rest.split_first() {
        let is_shown = variant.is_none_or(|variant| variant == u32::from(intel));
        let length = match (first, after) {
            (b'$', [b'{', ..]) => after.iter().position(|&byte| byte == b'}').map_or(1, |end| end + 2),
            (b'$', [b'$' | b'(' | b'|' | b')', ..]) => 2,
            (b'$', _) => 1 + after.iter().take_while(|byte| byte.is_ascii_digit()).count(),
            _ => 1,
        };
        let token;
        (token, rest) = rest.split_at(length);
        match (token, variant) {
            (b"$(", None) => variant = Some(0),
            (b"$|", Some(index)) => variant = Some(index + 1),
            (b"$)", Some(_)) => variant = None,
            _ if !is_shown => {}
            (b"$|", None) => text.push(b'|'),
            (b"$)", None) => text.push(b'}'),
            (b"$$", _) => text.extend((!intel).then_some(b'$')),
            (b"${:comment}", _) => text.extend(b"//"),
            (b"${:private}", _) => text.extend(b".L"),
            (UNIQUE_NUMBER, _) => text.extend(token),
            ([b'$', reference @ ..], _) => {
                let spelled = operand(reference, arguments, syntax, intel);
                let fault =
                    || format!("`{}` in this assembly names no operand, or does not suit it", token.escape_ascii());
                text.extend(spelled.ok_or_else(fault)?.bytes());
            }
            _ => text.push(first),
        }
    }
    Ok(text)
}

/// Spells `0`, `{0}` or `{0:k}`.
fn operand(reference: &[u8], arguments: &[Option<Argument>], syntax: &dyn Syntax, intel: bool) -> Option<String> {
    let (number, modifier) = match *reference {
        [b'{', ref number @ .., b':', modifier, b'}'] => (number, Some(modifier)),
        [b'{', ref number @ .., b'}'] | ref number => (number, None),
    };
    match (arguments.get(str::from_utf8(number).ok()?.parse::<usize>().ok()?)?.as_ref()?, modifier) {
        (Argument::Number(number), Some(b'c')) => Some(number.to_string()),
        (Argument::Number(number), Some(b'n')) => Some(number.wrapping_neg().to_string()),
        (Argument::Symbol(symbol), Some(b'c' | b'l')) => Some(symbol.clone()),
        (argument, _) => syntax.spell(argument, modifier, intel),
    }
}
