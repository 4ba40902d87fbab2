//! Random signatures.

use std::fmt;

use downright::Target;
use fastrand::Rng;

/// A type that is no aggregate: how it is written, and its width in bits.
pub type Leaf = (&'static str, u32);

const INTEGERS: &[Leaf] = &[("i1", 1), ("i8", 8), ("i16", 16), ("i32", 32), ("i64", 64), ("ptr", 64), ("i128", 128)];
const ODD_INTEGERS: &[Leaf] = &[("i7", 7), ("i24", 24), ("i48", 48), ("i65", 65), ("i96", 96), ("i256", 256)];
const FLOATS: &[Leaf] = &[("half", 16), ("float", 32), ("float", 32), ("double", 64), ("double", 64), ("fp128", 128)];
const VECTORS: &[Leaf] = &[
    ("<4 x i8>", 32),
    ("<8 x i8>", 64),
    ("<2 x i32>", 64),
    ("<1 x i64>", 64),
    ("<2 x float>", 64),
    ("<16 x i8>", 128),
    ("<8 x i16>", 128),
    ("<4 x float>", 128),
    ("<2 x double>", 128),
    ("<8 x i32>", 256),
    ("<3 x float>", 96),
];

pub enum Type {
    Leaf(Leaf),
    Struct(Vec<Type>),
    Array(usize, Box<Type>),
}

pub enum Param {
    /// With `zeroext`, `signext` or neither.
    Value(Type, &'static str),
    /// `byval` or `sret`.
    Memory { attribute: &'static str, size: u32, align: u32 },
}

pub struct Signature {
    pub convention: &'static str,
    pub result: Option<Param>,
    pub params: Vec<Param>,
    /// For a variadic function, the further arguments, each with the driver's function that takes it.
    pub variable: Option<Vec<(Leaf, &'static str)>>,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.u32(..choices.len() as u32) as usize]
}

/// Each signature leans to some kinds of type, so that one bank of registers or the other runs out.
struct Generator<'r> {
    random: &'r mut Rng,
    kinds: Vec<&'static [Leaf]>,
}

impl Generator<'_> {
    fn ty(&mut self, depth: u32) -> Type {
        match self.random.u32(..if depth == 0 { 8 } else { 16 }) {
            0 if depth < 2 => Type::Struct((0..self.random.u32(1..5)).map(|_| self.ty(depth + 1)).collect()),
            1 if depth < 2 => Type::Array(self.random.u32(1..5) as usize, Box::new(self.ty(2))),
            _ => {
                let kind = pick(self.random, &self.kinds);
                Type::Leaf(pick(self.random, kind))
            }
        }
    }

    fn value(&mut self) -> Param {
        match self.ty(0) {
            ty @ Type::Leaf(("i1", _)) => Param::Value(ty, pick(self.random, &["", "zeroext"])),
            ty @ Type::Leaf(("i8" | "i16", _)) => Param::Value(ty, pick(self.random, &["", "zeroext", "signext"])),
            ty => Param::Value(ty, ""),
        }
    }

    fn memory(&mut self, attribute: &'static str) -> Param {
        let align = pick(self.random, &[1, 4, 8, 8, 16]);
        Param::Memory { attribute, size: align * self.random.u32(1..20), align }
    }
}

impl Signature {
    pub fn random(random: &mut Rng, target: Target) -> Self {
        let long_double: &[Leaf] = if target == Target::X86_64 { &[("x86_fp80", 80)] } else { &[("fp128", 128)] };
        // llc crashes on AArch64 when the last of these vectors arrives on the stack.
        let vectors = &VECTORS[..VECTORS.len() - usize::from(target == Target::AArch64)];
        let all = [INTEGERS, INTEGERS, INTEGERS, ODD_INTEGERS, FLOATS, FLOATS, vectors, long_double];
        let kinds = (0..random.u32(1..5)).map(|_| pick(random, &all)).collect();
        let mut generator = Generator { random, kinds };

        let (mut result, mut params) = (None, Vec::new());
        match generator.random.u32(..8) {
            0 => {}
            1 => params.push(generator.memory("sret")),
            _ => result = Some(generator.value()),
        }
        for _ in 0..generator.random.u32(..14) {
            let by_value = generator.random.u32(..12) == 0;
            params.push(if by_value { generator.memory("byval") } else { generator.value() });
        }
        let promoted = [
            (("i32", 32), "int"),
            (("i64", 64), "long"),
            (("i128", 128), "int128"),
            (("double", 64), "double"),
            (("double", 64), "double"),
            (long_double[0], "long_double"),
            (("<4 x float>", 128), "vector"),
        ];
        let variable = (random.u32(..4) == 0).then(|| (0..random.u32(..16)).map(|_| pick(random, &promoted)).collect());
        let convention = if variable.is_none() && random.u32(..6) == 0 { "fastcc" } else { "ccc" };
        Self { convention, result, params, variable }
    }
}

impl Type {
    /// Each leaf, with the indices that lead to it as `extractvalue` spells them.
    pub fn leaves(&self) -> Vec<(String, Leaf)> {
        let members: Vec<&Self> = match self {
            Self::Leaf(leaf) => return vec![(String::new(), *leaf)],
            Self::Struct(fields) => fields.iter().collect(),
            Self::Array(length, element) => vec![element; *length],
        };
        let within = |(index, member): (usize, &Self)| {
            member.leaves().into_iter().map(move |(path, leaf)| (format!(", {index}{path}"), leaf))
        };
        members.into_iter().enumerate().flat_map(within).collect()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Leaf((name, _)) => out.write_str(name),
            Self::Struct(fields) => {
                write!(out, "{{ {} }}", fields.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Array(length, element) => write!(out, "[{length} x {element}]"),
        }
    }
}

impl fmt::Display for Param {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Value(ty, extension) => write!(out, "{ty} {extension}"),
            Self::Memory { attribute, size, align } => write!(out, "ptr {attribute}([{size} x i8]) align {align}"),
        }
    }
}
