//! Instructions in the Intel syntax of the GNU assembler.

use super::fields::CONDITIONS;
use super::registers::name;
use super::table::{Arg, Kind, Recipe, Site};
use crate::{Address, Base, Operand, SymbolId};

fn plus(offset: i32) -> String {
    match offset {
        0 => String::new(),
        1.. => format!(" + {offset}"),
        _ => format!(" - {}", offset.unsigned_abs()),
    }
}

fn size(arg: &Arg) -> &'static str {
    match arg.width {
        0 => "",
        8 => "byte ptr ",
        16 => "word ptr ",
        32 => "dword ptr ",
        64 => "qword ptr ",
        80 => "tbyte ptr ",
        _ => "xmmword ptr ",
    }
}

fn address(Address { base, index, offset }: Address, symbol: &dyn Fn(SymbolId) -> String) -> String {
    let base = match base {
        Base::None => None,
        Base::Reg(reg) => Some(name(reg, 64)),
        Base::Slot(slot) => Some(format!("slot{}", slot.0)),
        Base::Symbol(id) => Some(format!("rip + {}", symbol(id))),
    };
    let index = index.map(|index| match (index.shift, &base) {
        (0, Some(_)) => name(index.reg, 64),
        (shift, _) => format!("{}*{}", name(index.reg, 64), 1 << shift),
    });
    let terms: Vec<_> = base.into_iter().chain(index).collect();
    if terms.is_empty() { format!("[{offset}]") } else { format!("[{}{}]", terms.join(" + "), plus(offset)) }
}

pub fn display(recipe: &Recipe, operands: &[Operand], symbol: &dyn Fn(SymbolId) -> String, target: &str) -> String {
    let (mut mnemonic, mut texts) = (recipe.mnemonic.to_string(), Vec::new());
    for arg in recipe.args.iter().filter(|arg| arg.site != Site::Hidden) {
        let text = match (recipe.operand_index(arg).map(|index| operands[index]), arg.kind) {
            (Some(Operand::Cond(cond)), _) => {
                mnemonic += CONDITIONS[usize::from(cond.0)];
                continue;
            }
            (Some(Operand::Imm(length)), _) if arg.site == Site::Length => return format!(".nops {length}"),
            (Some(Operand::Reg(reg)), _) => name(reg, arg.width.into()),
            (Some(Operand::Mem(at)), _) => format!("{}{}", size(arg), address(at, symbol)),
            (None, Kind::Thread(offset)) => format!("{}fs:[{offset}]", size(arg)),
            (Some(Operand::Imm(value)), _) => value.to_string(),
            (Some(Operand::Target(_)), _) => target.to_string(),
            (Some(Operand::Symbol(id, addend)), Kind::Symbol(link)) => {
                let value = format!("{}{}{}", symbol(id), link.suffix(), plus(addend));
                match arg.site {
                    Site::Rm => format!("{}[rip + {value}]", size(arg)),
                    _ if link.is_relative() => value,
                    _ => format!("offset {value}"),
                }
            }
            (None, Kind::Stack(index)) => format!("st({index})"),
            _ => unreachable!("an operand fits its field"),
        };
        if arg.site == Site::Both {
            texts.push(text.clone());
        }
        texts.push(text);
    }
    if texts.is_empty() { mnemonic } else { format!("{mnemonic} {}", texts.join(", ")) }
}
