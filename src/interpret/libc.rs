//! The part of the C library that small programs use: output, strings and a little arithmetic. It goes through the
//! interpreter's memory, so a bad pointer is undefined behaviour here too.

use std::io::Write;

use downright_ir::interpret::{Byte, Call, Host, Interpreter, Library, ObjectId, Owner, State};
use downright_ir::semantics::{Concrete, Halt, Lanes, Run, Scalar, World, load, store};
use downright_ir::{Align, Type};

use super::format::format;

/// The number of a host's object that is no stream. Those of the streams index [`Libc::outputs`].
pub const NO_STREAM: u32 = 2;
const OUT: usize = 0;
/// What a shell shows for a program that ends by `SIGABRT`.
const ABORTED: i32 = 134;

/// Supplies the variables `stdout` and `stderr`.
pub struct Streams;

impl<'m, 'd> Host<'m, 'd> for Streams {
    fn call(&mut self, _: &mut State<'m, 'd>, call: &Call<'_, 'm, 'd>) -> Run<Lanes<'d>> {
        Err(call.unmodelled())
    }

    fn supply(&mut self, state: &mut State<'m, 'd>, variable: ObjectId, _: u64, _: Type) -> Run<()> {
        let number = match state.memory[variable].owner {
            Owner::Global(id) => {
                ["stdout", "stderr"].iter().position(|name| *name.as_bytes() == *state.module.globals[id].name)
            }
            _ => None,
        };
        let stream =
            number.and_then(|number| state.memory.allocate(Owner::Host(number as u32), 1, Align::ONE, Byte::Open));
        let stream = stream.ok_or_else(|| Halt::unmodelled("the contents of an external variable"))?;
        state.put(variable, 0, state.pointer(stream, 0));
        Ok(())
    }
}

/// The program's memory, as a library function sees it.
pub struct Caller<'c, 'm, 'd, 'h>(&'c mut Interpreter<'m, 'd, 'h>);

impl<'d> Caller<'_, '_, 'd, '_> {
    pub fn bits(&mut self, value: Scalar<'d>) -> Run<u64> {
        self.0.require(!value.poison, "poison is passed to the C library")?;
        self.0.state.decide(value.bits)
    }

    fn byte(&mut self, pointer: Scalar<'d>, offset: u64) -> Run<u8> {
        let byte = load(self.0.state.module, self.0, pointer.plus(offset), Type::I8, Align::ONE)?[0];
        Ok(self.bits(byte)? as u8)
    }

    /// Up to its null, or to `limit` bytes.
    pub fn prefix(&mut self, pointer: Scalar<'d>, limit: u64) -> Run<Vec<u8>> {
        (0..limit).map(|offset| self.byte(pointer, offset)).take_while(|byte| *byte != Ok(0)).collect()
    }

    fn string(&mut self, pointer: Scalar<'d>) -> Run<Vec<u8>> {
        self.prefix(pointer, u64::MAX)
    }

    fn put_string(&mut self, pointer: Scalar<'d>, bytes: &[u8]) -> Run<()> {
        (0..).zip(bytes.iter().chain([&0])).try_for_each(|(offset, &byte)| {
            let byte = self.0.int(Type::I8, byte.into());
            store(self.0.state.module, self.0, pointer.plus(offset), (Type::I8, &byte), Align::ONE)
        })
    }

    fn stream(&mut self, pointer: Scalar<'d>) -> Run<usize> {
        match self.0.state.memory[self.0.state.provenance(pointer)?].owner {
            Owner::Host(number) if number != NO_STREAM => Ok(number as usize),
            _ => Err(Halt::Undefined("writing to what is no stream")),
        }
    }

    fn formatted(&mut self, template: Scalar<'d>, arguments: &[Scalar<'d>]) -> Run<Vec<u8>> {
        let template = self.string(template)?;
        format(self, &template, arguments)
    }
}

pub struct Libc<'o> {
    pub outputs: [&'o mut dyn Write; 2],
}

impl Libc<'_> {
    /// Gives the number of bytes, or -1.
    fn write(&mut self, stream: usize, bytes: &[u8]) -> i64 {
        self.outputs[stream].write_all(bytes).map_or(-1, |()| bytes.len() as i64)
    }
}

fn arithmetic(name: &str, operands: &[f64]) -> Option<f64> {
    Some(match (name, operands) {
        ("sqrt", &[x]) => x.sqrt(),
        ("sin", &[x]) => x.sin(),
        ("cos", &[x]) => x.cos(),
        ("tan", &[x]) => x.tan(),
        ("atan", &[x]) => x.atan(),
        ("exp", &[x]) => x.exp(),
        ("log", &[x]) => x.ln(),
        ("pow", &[x, y]) => x.powf(y),
        ("atan2", &[x, y]) => x.atan2(y),
        ("fmod", &[x, y]) => x % y,
        _ => return None,
    })
}

fn leading_integer(text: &[u8]) -> i64 {
    let text = text.trim_ascii_start();
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text).iter();
    let digits = digits.take_while(|byte| byte.is_ascii_digit());
    let size = digits.fold(0i64, |size, digit| size.wrapping_mul(10).wrapping_add((digit - b'0').into()));
    if text.starts_with(b"-") { size.wrapping_neg() } else { size }
}

impl<'m, 'd> Library<'m, 'd> for Libc<'_> {
    fn call(&mut self, interpreter: &mut Interpreter<'m, 'd, '_>, call: &Call<'_, 'm, 'd>) -> Run<Option<Lanes<'d>>> {
        let Some(name) = call.code.intrinsic(call.inst).or(call.name().and_then(|name| str::from_utf8(name).ok()))
        else {
            return Ok(None);
        };
        let (arguments, ty) =
            (Vec::from_iter(call.arguments.iter().flatten().copied()), call.code.function[call.inst].ty);
        let mut caller = Caller(interpreter);
        let mut print = |stream: usize, bytes: Vec<u8>| self.write(stream, &bytes);
        let number = match (name, &arguments[..]) {
            ("exit", &[status]) => return Err(Halt::Exit(caller.bits(status)? as i32)),
            ("abort" | "trap" | "__assert_fail", _) => {
                // Nothing runs after this, not even destructors.
                interpreter.state.fuel = 0;
                return Err(Halt::Exit(ABORTED));
            }
            ("printf", &[template, ref rest @ ..]) => print(OUT, caller.formatted(template, rest)?),
            ("fprintf", &[to, template, ref rest @ ..]) => print(caller.stream(to)?, caller.formatted(template, rest)?),
            ("puts", &[text]) => print(OUT, [caller.string(text)?, b"\n".into()].concat()),
            ("fputs", &[text, to]) => print(caller.stream(to)?, caller.string(text)?),
            ("putchar", &[character]) | ("putc" | "fputc", &[character, _]) => {
                let (byte, to) =
                    (caller.bits(character)? as u8, arguments.get(1).map_or(Ok(OUT), |&to| caller.stream(to))?);
                if print(to, vec![byte]) < 0 { -1 } else { byte.into() }
            }
            ("fwrite", &[from, size, count, to]) => {
                let (size, count) = (caller.bits(size)?, caller.bits(count)?);
                let bytes =
                    (0..size.saturating_mul(count)).map(|offset| caller.byte(from, offset)).collect::<Run<_>>()?;
                if print(caller.stream(to)?, bytes) > 0 { count as i64 } else { 0 }
            }
            ("fflush", [_]) => self.outputs.iter_mut().try_for_each(|output| output.flush()).map_or(-1, |()| 0),
            ("sprintf", &[to, template, ref rest @ ..]) => {
                let text = caller.formatted(template, rest)?;
                caller.put_string(to, &text).map(|()| text.len() as i64)?
            }
            ("snprintf", &[to, size, template, ref rest @ ..]) => {
                let text = caller.formatted(template, rest)?;
                if let Some(room) = caller.bits(size)?.checked_sub(1) {
                    caller.put_string(to, &text[..text.len().min(room as usize)])?;
                }
                text.len() as i64
            }
            ("strcmp", &[a, b]) => caller.string(a)?.cmp(&caller.string(b)?) as i64,
            ("strncmp", &[a, b, limit]) => {
                let limit = caller.bits(limit)?;
                caller.prefix(a, limit)?.cmp(&caller.prefix(b, limit)?) as i64
            }
            ("strcpy" | "strcat", &[to, from]) => {
                let (start, text) = (if name == "strcat" { caller.string(to)?.len() } else { 0 }, caller.string(from)?);
                return caller.put_string(to.plus(start as u64), &text).map(|()| Some([to].into()));
            }
            ("atoi" | "atol" | "atoll", &[text]) => leading_integer(&caller.string(text)?),
            _ if arguments.iter().map(|it| it.ty).chain([ty]).all(|ty| ty == Type::DOUBLE) => {
                let operands =
                    Vec::from_iter(arguments.iter().map(|it| f64::from_bits(Concrete::value(it.bits) as u64)));
                let Some(result) = arithmetic(name, &operands) else { return Ok(None) };
                let result = interpreter.int(ty, result.to_bits().into())[0];
                return Ok(Some([arguments.iter().fold(result, |result, it| result.poisoned_if(it.poison))].into()));
            }
            _ => return Ok(None),
        };
        Ok(Some(match ty {
            Type::I32 => interpreter.int(ty, (number as u32).into()),
            Type::I64 => interpreter.int(ty, (number as u64).into()),
            _ => Lanes::new(),
        }))
    }
}
