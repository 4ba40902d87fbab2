//! The table of types, each with its spelling and as much of its shape as the types of results depend on.

use rustc_hash::FxHashMap;

use super::stream::{Block, Record};
use super::writer::Budget;
use super::{damaged, entry, unknown};
use crate::FloatFormat;
use crate::read::cursor::Parsed;
use crate::spelling::{Identifier, Quoted, ellipsis};

mod code {
    pub const COUNT: u64 = 1;
    pub const VOID: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const DOUBLE: u64 = 4;
    pub const LABEL: u64 = 5;
    pub const OPAQUE: u64 = 6;
    pub const INTEGER: u64 = 7;
    pub const TYPED_POINTER: u64 = 8;
    pub const HALF: u64 = 10;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const X86_FP80: u64 = 13;
    pub const FP128: u64 = 14;
    pub const PPC_FP128: u64 = 15;
    pub const METADATA: u64 = 16;
    pub const X86_MMX: u64 = 17;
    pub const STRUCT: u64 = 18;
    pub const NAME: u64 = 19;
    pub const NAMED_STRUCT: u64 = 20;
    pub const FUNCTION: u64 = 21;
    pub const TOKEN: u64 = 22;
    pub const BFLOAT: u64 = 23;
    pub const X86_AMX: u64 = 24;
    pub const POINTER: u64 = 25;
    pub const TARGET: u64 = 26;
}

#[derive(Default)]
pub(super) struct Type {
    /// Empty until the type is defined.
    pub text: String,
    pub shape: Shape,
}

/// The types in a shape are indices into the table.
#[derive(Default)]
pub(super) enum Shape {
    Void,
    Metadata,
    Integer(u64),
    Float(FloatFormat),
    Pointer,
    Array(u64),
    /// `count` is as it is spelled, which may include `vscale`.
    Vector {
        count: String,
        element: u64,
    },
    Struct {
        fields: Vec<u64>,
        packed: bool,
    },
    Function {
        result: u64,
        params: Vec<u64>,
        variadic: bool,
    },
    #[default]
    Other,
}

#[derive(Default)]
pub(super) struct Types {
    table: Vec<Type>,
    by_text: FxHashMap<String, u64>,
    pub boolean: Type,
    pub pointer: Type,
    /// The lines that define the named structs.
    pub definitions: String,
}

impl Types {
    pub fn read(block: &Block, budget: &Budget) -> Parsed<Self> {
        let mut types = Self {
            boolean: Type { text: "i1".into(), shape: Shape::Integer(1) },
            pointer: Type { text: "ptr".into(), shape: Shape::Pointer },
            ..Self::default()
        };
        // Named structs may be used before they are defined, so all names come first.
        let (mut name, mut unnamed, mut records) = (Vec::new(), 0.., Vec::new());
        for record in block.records() {
            let text = match record.code {
                code::COUNT => continue,
                code::NAME => {
                    name = record.string();
                    continue;
                }
                code::TARGET => format!("target({})", Quoted(&name)),
                code::NAMED_STRUCT | code::OPAQUE if name.is_empty() => format!("%{}", unnamed.next().unwrap_or(0)),
                code::NAMED_STRUCT | code::OPAQUE => format!("%{}", Identifier::name(&name)),
                _ => String::new(),
            };
            name.clear();
            types.table.push(Type { text, shape: Shape::Other });
            records.push(record);
        }
        for (index, record) in records.into_iter().enumerate().filter(|(_, record)| record.code != code::TARGET) {
            let (text, shape) = types.define(record, budget)?;
            let ty = &mut types.table[index];
            if ty.text.is_empty() {
                types.by_text.insert(text.clone(), index as u64);
                ty.text = text;
            } else {
                types.definitions += &format!("{} = type {text}\n", ty.text);
            }
            ty.shape = shape;
        }
        Ok(types)
    }

    fn define(&self, mut record: Record, budget: &Budget) -> Parsed<(String, Shape)> {
        let text = |id| budget.spend(&self.get(id)?.text);
        let list = |ids: Record| ids.map(text).collect::<Parsed<Vec<_>>>().map(|texts| texts.join(", "));
        let float = |format: FloatFormat| (format.keyword().into(), Shape::Float(format));
        let pointer = |space| if space == 0 { "ptr".into() } else { format!("ptr addrspace({space})") };
        Ok(match record.code {
            code::VOID => ("void".into(), Shape::Void),
            code::METADATA => ("metadata".into(), Shape::Metadata),
            code::LABEL => ("label".into(), Shape::Other),
            code::TOKEN => ("token".into(), Shape::Other),
            code::OPAQUE => ("opaque".into(), Shape::Other),
            code::X86_MMX => ("x86_mmx".into(), Shape::Other),
            code::X86_AMX => ("x86_amx".into(), Shape::Other),
            code::HALF => float(FloatFormat::Half),
            code::BFLOAT => float(FloatFormat::BFloat),
            code::FLOAT => float(FloatFormat::Single),
            code::DOUBLE => float(FloatFormat::Double),
            code::X86_FP80 => float(FloatFormat::X87),
            code::FP128 => float(FloatFormat::Quad),
            code::PPC_FP128 => float(FloatFormat::PpcDoubleDouble),
            code::INTEGER => record.field().map(|bits| (format!("i{bits}"), Shape::Integer(bits)))?,
            code::POINTER => (pointer(record.field()?), Shape::Pointer),
            code::TYPED_POINTER => (pointer(record.optional::<2>()[1]), Shape::Pointer),
            code::ARRAY => {
                let [length, element] = record.fields()?;
                (format!("[{length} x {}]", text(element)?), Shape::Array(element))
            }
            code::VECTOR => {
                let ([lanes, element], [scalable]) = (record.fields()?, record.optional());
                let count = format!("{}{lanes}", if scalable == 0 { "" } else { "vscale x " });
                (format!("<{count} x {}>", text(element)?), Shape::Vector { count, element })
            }
            code::STRUCT | code::NAMED_STRUCT => {
                let packed = record.field()? != 0;
                let (open, close) = braces(packed);
                (format!("{open}{}{close}", list(record)?), Shape::Struct { fields: record.collect(), packed })
            }
            code::FUNCTION => {
                let (variadic, result) = (record.field()? != 0, record.field()?);
                let text = format!("{} ({}{})", text(result)?, list(record)?, ellipsis(variadic, record.len()));
                (text, Shape::Function { result, params: record.collect(), variadic })
            }
            other => return Err(unknown("kind of type", other)),
        })
    }

    #[inline]
    pub fn get(&self, id: u64) -> Parsed<&Type> {
        Some(entry(&self.table, id, "type")?)
            .filter(|ty| !ty.text.is_empty())
            .ok_or_else(|| damaged("a type is used before it is defined"))
    }

    /// The type of a result that no field states. The table holds the type of every value.
    pub fn spelled(&self, text: &str) -> Parsed<&Type> {
        self.get(*self.by_text.get(text).ok_or_else(|| damaged(format_args!("the type `{text}` is missing")))?)
    }

    /// `element`, in a vector if `like` is one.
    #[inline]
    pub fn with_lanes_of<'t>(&'t self, like: &Type, element: &'t Type) -> Parsed<&'t Type> {
        match &like.shape {
            Shape::Vector { count, .. } => self.spelled(&format!("<{count} x {}>", element.text)),
            _ => Ok(element),
        }
    }

    /// A vector's element, or any other type itself.
    #[inline]
    pub fn lane<'t>(&'t self, ty: &'t Type) -> Parsed<&'t Type> {
        if let Shape::Vector { element, .. } = ty.shape { self.get(element) } else { Ok(ty) }
    }

    pub fn holds_floats(&self, ty: &Type) -> Parsed<bool> {
        Ok(matches!(self.lane(ty)?.shape, Shape::Float(_)))
    }

    pub fn member(&self, ty: &Type, index: u64) -> Parsed<&Type> {
        match &ty.shape {
            Shape::Array(element) | Shape::Vector { element, .. } => self.get(*element),
            Shape::Struct { fields, .. } => self.get(*entry(fields, index, "field")?),
            _ => Err(damaged(format_args!("`{}` has no members", ty.text))),
        }
    }

    /// A function type's result and parameters, and whether more may follow those.
    #[inline]
    pub fn signature(&self, id: u64) -> Parsed<(&Type, &[u64], bool)> {
        match &self.get(id)?.shape {
            Shape::Function { result, params, variadic } => Ok((self.get(*result)?, params, *variadic)),
            _ => Err(damaged("a function's type is not a function type")),
        }
    }
}

pub(super) fn braces(packed: bool) -> (&'static str, &'static str) {
    if packed { ("<{ ", " }>") } else { ("{ ", " }") }
}
