//! The validator's reading of an object file.
#![allow(unused_variables)]

use downright_ir::{Block, Constant, GlobalId, LandingPad, Module};
use downright_isa::{Reg, Relocation, SymbolId, Target};
use smallvec::SmallVec;

use crate::Flaw;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Base(pub u32);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Base,
    pub offset: i64,
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixed {
    Bits(u128),
    Relative(Place),
}
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnwindRow {
    pub cfa: (Reg, i64),
    pub saved: SmallVec<[(Reg, i64); 12]>,
    pub return_address: ReturnAddress,
    pub signed: bool,
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReturnAddress {
    At(i64),
    In(Reg),
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    PassesThrough,
    Terminates,
    Pad { offset: u32, action: u32 },
}

/// No object can be opened yet.
pub struct Image<'b>(&'b std::convert::Infallible);
pub struct FunctionCode<'b> {
    pub bytes: &'b [u8],
    pub start: Place,
    pub relocations: Vec<Relocation>,
    never: std::convert::Infallible,
}

impl<'b> Image<'b> {
    pub fn open(bytes: &'b [u8], module: &'b Module) -> Result<Self, String> {
        Err("objects cannot be read yet".into())
    }
    pub fn target(&self) -> Target {
        match *self.0 {}
    }
    pub fn certificate(&self) -> Option<&'b [u8]> {
        match *self.0 {}
    }
    pub fn address_of(&self, global: GlobalId) -> Option<Place> {
        match *self.0 {}
    }
    pub fn address_of_name(&self, name: &[u8]) -> Option<Place> {
        match *self.0 {}
    }
    pub fn name_of(&self, place: Place) -> Option<&[u8]> {
        match *self.0 {}
    }
    pub fn base_align(&self, base: Base) -> u64 {
        match *self.0 {}
    }
    pub fn read_only(&self, place: Place, bytes: u32) -> Option<Fixed> {
        match *self.0 {}
    }
    pub fn function(&self, id: GlobalId) -> Result<FunctionCode<'b>, Flaw> {
        match *self.0 {}
    }
    pub fn check_global(
        &self,
        id: GlobalId,
        block_address: &dyn Fn(GlobalId, Block) -> Option<u32>,
    ) -> Result<(), Flaw> {
        match *self.0 {}
    }
    pub fn check_rest(&self) -> Result<(), Flaw> {
        match *self.0 {}
    }
}

impl FunctionCode<'_> {
    pub fn symbol(&self, id: SymbolId) -> Place {
        match self.never {}
    }
    pub fn unwind_row(&self, return_offset: u32) -> Result<Option<UnwindRow>, Flaw> {
        match self.never {}
    }
    pub fn handling(&self, return_offset: u32) -> Result<Handling, Flaw> {
        match self.never {}
    }
    pub fn handles(&self, action: u32, pad: &LandingPad) -> Result<(), Flaw> {
        match self.never {}
    }
    pub fn selector(&self, ty: &Constant) -> Option<u32> {
        match self.never {}
    }
}
