//! Resolves `blockaddress` ahead of the bodies, since each body is read alone and must know which of its blocks other
//! functions and globals name.

use cranelift_entity::EntityRef;
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Id, Parsed};
use super::outline::GlobalText;
use super::parser::Parser;
use crate::{Address, Block, GlobalId};

const KEYWORD: &str = "blockaddress";

/// For each function, the labels whose address is taken, each with its block once that is found.
#[derive(Default)]
pub(super) struct BlockAddresses<'t>(FxHashMap<GlobalId, FxHashMap<Id<'t>, Option<Block>>>);

impl<'t> BlockAddresses<'t> {
    /// Anything malformed is passed over here, and reported when its turn to be read comes.
    pub fn find(texts: &[GlobalText<'t>], globals: &FxHashMap<Id<'t>, GlobalId>) -> Self {
        let mut found = Self::default();
        let finder = memmem::Finder::new(KEYWORD);
        for mut cursor in texts.iter().flat_map(|text| [Some(text.header), text.body]).flatten() {
            if finder.find(cursor.rest()).is_none() {
                continue;
            }
            while let Ok(token) = cursor.token() {
                if token == KEYWORD.as_bytes()
                    && let Ok((function, label)) = operands(&mut cursor)
                    && let Some(&function) = globals.get(&function)
                {
                    found.0.entry(function).or_default().insert(label, None);
                }
            }
        }
        for (function, labels) in &mut found.0 {
            if let Some(body) = texts[function.index()].body {
                number_labels(body, labels);
            }
        }
        found
    }

    pub fn taken_in(&self, function: GlobalId) -> impl Iterator<Item = Block> {
        self.0.get(&function).into_iter().flat_map(|labels| labels.values().flatten().copied())
    }
}

fn operands<'t>(cursor: &mut Cursor<'t>) -> Parsed<(Id<'t>, Id<'t>)> {
    cursor.expect(b'(')?;
    let function = cursor.id(b'@')?;
    cursor.expect(b',')?;
    let label = cursor.id(b'%')?;
    cursor.expect(b')')?;
    Ok((function, label))
}

/// A block's number is the count of terminators before its label.
fn number_labels<'t>(mut body: Cursor<'t>, labels: &mut FxHashMap<Id<'t>, Option<Block>>) {
    let mut terminators = 0;
    loop {
        if let Ok(Some(label)) = body.label() {
            // The `line:` of a metadata node looks like a label, but lies in parentheses, which are skipped.
            labels.entry(label).and_modify(|block| *block = Some(Block::new(terminators)));
            continue;
        }
        if matches!(
            body.peek_word(),
            b"ret" | b"br" | b"switch" | b"indirectbr" | b"invoke" | b"resume" | b"unreachable"
        ) {
            terminators += 1;
        }
        if if body.peek() == b'(' { body.skip_item().is_err() } else { body.token().is_err() } {
            return;
        }
    }
}

impl Parser<'_, '_> {
    /// What follows the keyword.
    pub fn block_address(&mut self) -> Parsed<Address> {
        let (name, label) = operands(&mut self.cursor)?;
        let symbols = self.symbols;
        let found = symbols
            .globals
            .get(&name)
            .and_then(|&function| Some((function, (*symbols.block_addresses.0.get(&function)?.get(&label)?)?)));
        match found {
            Some((_, Block::ENTRY)) => Err(self.error("the address of an entry block cannot be taken")),
            Some((function, block)) => Ok(Address::Block(function, block)),
            None => Err(self.error(format!("`@{name}` has no label `%{label}`"))),
        }
    }
}
