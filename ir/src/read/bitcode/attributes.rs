//! Attributes. A group is those of one function, result or parameter, and a list is the groups of one header or call.

use rustc_hash::FxHashMap;

use super::constant::wide_integer;
use super::stream::{Block, Record, signed};
use super::types::Types;
use super::writer::Budget;
use super::{damaged, entry, unknown, words};
use crate::read::cursor::Parsed;
use crate::spelling::Quoted;

/// What a group is for, besides parameter `n`, which is `n + 1`.
pub(super) const FUNCTION: u64 = u32::MAX as u64;
pub(super) const RESULT: u64 = 0;

/// The forms of an attribute.
mod form {
    pub const KEYWORD: u64 = 0;
    pub const NUMBER: u64 = 1;
    pub const STRING: u64 = 3;
    pub const STRING_PAIR: u64 = 4;
    pub const TYPE: u64 = 6;
    pub const RANGE: u64 = 7;
    pub const RANGES: u64 = 8;
}

#[derive(Default)]
pub(super) struct Attributes {
    /// Each as it is spelled where it is used, after a space.
    groups: Vec<String>,
    /// What each group is for, in order, and its index. The first list is empty.
    lists: Vec<Vec<(u64, usize)>>,
    /// The lines that define the groups for functions.
    pub definitions: String,
}

impl Attributes {
    pub fn read(groups: &Block, lists: &Block, types: &Types, budget: &Budget) -> Parsed<Self> {
        let mut attributes = Self { lists: vec![Vec::new()], ..Self::default() };
        let mut by_id = FxHashMap::default();
        for mut record in groups.records() {
            let ([id, subject], index) = (record.fields()?, attributes.groups.len());
            let mut text = String::new();
            while record.has(1) {
                text.push(' ');
                text += budget.spend(&attribute(&mut record, subject, types)?)?;
            }
            if subject == FUNCTION {
                attributes.definitions += &format!("attributes #{index} = {{{text} }}\n");
                text = format!(" #{index}");
            }
            attributes.groups.push(text);
            by_id.insert(id, (subject, index));
        }
        for record in lists.records() {
            let list: Option<Vec<_>> = record.map(|id| by_id.get(&id).copied()).collect();
            let mut list = list.ok_or_else(|| damaged("a group of attributes is missing"))?;
            list.sort_unstable();
            attributes.lists.push(list);
        }
        Ok(attributes)
    }

    #[inline]
    pub fn of(&self, list: u64, subject: u64) -> Parsed<&str> {
        let list = entry(&self.lists, list, "list of attributes")?;
        Ok(list.binary_search_by_key(&subject, |group| group.0).map_or("", |at| &self.groups[list[at].1]))
    }
}

fn attribute(record: &mut Record, subject: u64, types: &Types) -> Parsed<String> {
    let form = record.field()?;
    let mut string = || Vec::from_iter(record.take_while(|&byte| byte != 0).map(|byte| byte as u8));
    match form {
        form::STRING => return Ok(Quoted(&string()).to_string()),
        form::STRING_PAIR => return Ok(format!("{}={}", Quoted(&string()), Quoted(&string()))),
        _ => {}
    }
    let keyword = words::ATTRIBUTES.get(record.field()?)?;
    let arguments = match form {
        form::KEYWORD => return Ok(keyword.into()),
        form::NUMBER => match (keyword, record.field()?) {
            ("uwtable", 2) => return Ok(keyword.into()),
            ("align", bytes) if subject != FUNCTION => return Ok(format!("align {bytes}")),
            (_, number) => unpacked(keyword, number)?,
        },
        form::TYPE => types.get(record.field()?)?.text.clone(),
        form::RANGE => {
            let bits = record.field()?;
            format!("i{bits} {}", range(record, bits)?)
        }
        form::RANGES => {
            let [count, bits] = record.fields()?;
            let ranges = (0..count).map(|_| Ok(format!("({})", range(record, bits)?)));
            ranges.collect::<Parsed<Vec<_>>>()?.join(", ")
        }
        other => return Err(unknown("form of attribute", other)),
    };
    Ok(format!("{keyword}({arguments})"))
}

/// The two ends of a range.
pub(super) fn range(record: &mut Record, bits: u64) -> Parsed<String> {
    if bits <= 64 {
        let [low, high] = record.fields()?.map(signed);
        return Ok(format!("{low}, {high}"));
    }
    let lengths = record.field()?;
    let low = wide_integer(record.take(lengths as u32 as usize), bits)?;
    Ok(format!("{low}, {}", wide_integer(record.take((lengths >> 32) as usize), bits)?))
}

/// The arguments that an attribute packs into one number.
fn unpacked(keyword: &str, number: u64) -> Parsed<String> {
    let joined = |mask, table, separator| Vec::from_iter(words::of_mask(mask, table)).join(separator);
    let captured = |mask| if mask == 0 { "none".into() } else { joined(mask, words::CAPTURES, ", ") };
    let (high, low) = (number >> 32, number as u32);
    Ok(match keyword {
        "uwtable" => "sync".into(),
        "allocsize" if low == u32::MAX => high.to_string(),
        "allocsize" | "vscale_range" => format!("{high}, {low}"),
        "allockind" => format!("\"{}\"", joined(number, words::ALLOCATION_KINDS, ",")),
        "nofpclass" => joined(number, words::FLOAT_CLASSES, " "),
        "memory" => memory(number)?,
        "captures" => match (number >> 4, number & 15) {
            (elsewhere, returned) if elsewhere == returned => captured(elsewhere),
            (0, returned) => format!("ret: {}", captured(returned)),
            (elsewhere, returned) => format!("{}, ret: {}", captured(elsewhere), captured(returned)),
        },
        _ => number.to_string(),
    })
}

/// Two bits for each place, under a version in the top byte.
fn memory(number: u64) -> Parsed<String> {
    let (places, other): (&[&str], _) = match number >> 56 {
        0 => (&["argmem", "inaccessiblemem"], 2),
        1 => (&["argmem", "inaccessiblemem", "errnomem", "other", "target_mem0", "target_mem1"], 3),
        version => return Err(unknown("version of the attribute `memory`", version)),
    };
    let access = |place: usize| ["none", "read", "write", "readwrite"][(number >> (2 * place) & 3) as usize];
    let exceptions = places.iter().enumerate().filter(|&(place, _)| access(place) != access(other));
    Ok(exceptions.fold(access(other).into(), |text, (place, name)| format!("{text}, {name}: {}", access(place))))
}
