//! Fills operands into a template.

use downright_ir::{GlobalId, InlineAsm};

use super::constraint::{Constraint, Constraints, condition};
use super::{Argument, Syntax, Template};
use crate::Target;

/// Stays in the text until the module's templates are numbered.
pub(super) const UNIQUE_NUMBER: &[u8] = b"${:uid}";

/// The code of one use of inline assembly, in order: its template, and the reading of its flags. Either may be missing.
pub fn instantiate(
    asm: &InlineAsm,
    arguments: &[Argument],
    line: u32,
    function: GlobalId,
    target: Target,
) -> Result<Vec<Template>, String> {
    let (syntax, intel) = (target.syntax(), asm.intel_dialect && target == Target::X86_64);
    let mut template = Template::new(&fill(&asm.template, arguments, syntax, intel)?, line, function, target);
    if let Some(template) = template.as_mut().filter(|_| intel) {
        template.text = [b".intel_syntax noprefix\n", &*template.text, b"\n.att_syntax"].concat();
    }
    let read_flag = |(constraint, argument): (&Constraint, &Argument)| match *argument {
        Argument::Flag(to) => syntax.read_flag(condition(constraint.codes(0).first()?)?, to),
        _ => None,
    };
    let constraints = Constraints::parse(&asm.constraints)?;
    let flags: Vec<_> = constraints.operands.iter().zip(arguments).filter_map(read_flag).collect();
    Ok(template.into_iter().chain(Template::new(flags.join("\n").as_bytes(), line, function, target)).collect())
}

/// Spells an offset from a symbol.
pub fn displaced(symbol: String, offset: i32) -> String {
    if offset == 0 { symbol } else { format!("{symbol}{offset:+}") }
}

fn fill(template: &[u8], arguments: &[Argument], syntax: &dyn Syntax, intel: bool) -> Result<Vec<u8>, String> {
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
fn operand(reference: &[u8], arguments: &[Argument], syntax: &dyn Syntax, intel: bool) -> Option<String> {
    let (number, modifier) = match *reference {
        [b'{', ref number @ .., b':', modifier, b'}'] => (number, Some(modifier)),
        [b'{', ref number @ .., b'}'] | ref number => (number, None),
    };
    match (arguments.get(str::from_utf8(number).ok()?.parse::<usize>().ok()?)?, modifier) {
        (Argument::Number(number), Some(b'c')) => Some(number.to_string()),
        (Argument::Number(number), Some(b'n')) => Some(number.wrapping_neg().to_string()),
        (Argument::Symbol(symbol), Some(b'c' | b'l')) => Some(symbol.clone()),
        (argument, _) => syntax.spell(argument, modifier, intel),
    }
}
