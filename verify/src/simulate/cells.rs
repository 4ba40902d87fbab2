//! Bytes of memory whose contents are known.

use std::rc::Rc;

use downright_ir::Value;
use smallvec::SmallVec;

use super::state::{Object, Scalar};
use crate::terms::{Id, Terms};

/// Some bytes at a constant offset from a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub base: Id,
    pub offset: i64,
    pub bytes: u32,
}

impl Spot {
    pub fn at(terms: &mut Terms, address: Id, bytes: u32) -> Self {
        let (base, offset) = match terms.value(address) {
            Some(value) => (terms.constant(64, 0), value),
            None => terms.split_offset(address),
        };
        // Offsets are compared as numbers, so none may come near wrapping round.
        match offset as i64 {
            offset if offset.unsigned_abs() < 1 << 60 => Self { base, offset, bytes },
            _ => Self { base: address, offset: 0, bytes },
        }
    }

    pub fn address(self, terms: &mut Terms) -> Id {
        terms.offset(self.base, self.offset)
    }

    /// The address at the terms' sample.
    pub fn sample(self, terms: &Terms) -> u64 {
        (terms.sample(self.base) as u64).wrapping_add_signed(self.offset)
    }

    pub fn end(self) -> i64 {
        self.offset + i64::from(self.bytes)
    }

    /// The bytes from one offset from the base to another.
    pub fn between(self, offset: i64, end: i64) -> Self {
        Self { base: self.base, offset, bytes: (end - offset) as u32 }
    }

    /// The bytes in common, if there plainly are any.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let (offset, end) = (self.offset.max(other.offset), self.end().min(other.end()));
        (self.base == other.base && offset < end).then(|| self.between(offset, end))
    }

    /// The bits for `part`, of a value that fills these bytes.
    pub fn cut(self, terms: &mut Terms, bits: Id, part: Self) -> Id {
        terms.extract(bits, 8 * (part.offset - self.offset) as u32, 8 * part.bytes)
    }

    /// In parts of at most 16 bytes.
    pub fn chunks(self) -> impl Iterator<Item = Self> {
        (self.offset..self.end()).step_by(16).map(move |offset| self.between(offset, self.end().min(offset + 16)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub spot: Spot,
    pub value: Scalar,
    /// What the bytes are part of.
    pub object: Object,
    /// The instruction of the source that saw them.
    pub origin: Option<Value>,
    /// How many writes have been made since.
    pub age: u16,
    /// Whether they were copied or set in bulk, and so need not be one scalar.
    pub is_bulk: bool,
}

impl Cell {
    pub fn new(spot: Spot, value: Scalar) -> Self {
        Self { spot, value, object: Object::Escaped, origin: None, age: 0, is_bulk: false }
    }

    fn part(self, terms: &mut Terms, spot: Spot) -> Self {
        Self { spot, value: Scalar { bits: self.spot.cut(terms, self.value.bits, spot), ..self.value }, ..self }
    }
}

/// Some bytes, and their value if it is known.
pub type Segments = SmallVec<[(Spot, Option<Scalar>); 2]>;

/// In order, and without overlap at any one base. Paths share them until they write.
#[derive(Clone, Default)]
pub struct Cells(Rc<Vec<Cell>>);

impl FromIterator<Cell> for Cells {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> Self {
        Self(Rc::new(cells.into_iter().collect()))
    }
}

impl Cells {
    pub fn all(&self) -> &[Cell] {
        &self.0
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    fn span(&self, spot: Spot) -> std::ops::Range<usize> {
        let start = self.0.partition_point(|cell| (cell.spot.base, cell.spot.end()) <= (spot.base, spot.offset));
        start..start + self.0[start..].iter().take_while(|cell| cell.spot.overlap(spot).is_some()).count()
    }

    pub fn overlapping(&self, spot: Spot) -> &[Cell] {
        &self.0[self.span(spot)]
    }

    /// The bytes, cut where cells start and end.
    pub fn segments(&self, terms: &mut Terms, spot: Spot) -> Segments {
        let (mut segments, mut at) = (Segments::new(), spot.offset);
        for cell in self.overlapping(spot) {
            let part = cell.spot.overlap(spot).expect("the cell overlaps");
            segments.extend(spot.between(at, part.offset).chunks().map(|gap| (gap, None)));
            segments.push((part, Some(cell.part(terms, part).value)));
            at = part.end();
        }
        segments.extend(spot.between(at, spot.end()).chunks().map(|gap| (gap, None)));
        segments
    }

    /// The bits of the bytes, if all are known.
    pub fn bits(&self, terms: &mut Terms, spot: Spot) -> Option<Id> {
        if let [only] = self.overlapping(spot)
            && only.spot == spot
        {
            return Some(only.value.bits);
        }
        let parts = self.segments(terms, spot).into_iter().map(|(_, value)| Some(value?.bits));
        let parts: SmallVec<[Id; 4]> = parts.collect::<Option<_>>()?;
        Some(terms.join(&parts))
    }

    pub fn write(&mut self, terms: &mut Terms, cell: Cell) {
        self.replace(terms, cell.spot, Some(cell));
    }

    /// Makes the cells that hold the bytes young again.
    pub fn refresh(&mut self, spot: Spot) {
        let span = self.span(spot);
        if self.0[span.clone()].iter().any(|cell| cell.age > 0) {
            Rc::make_mut(&mut self.0)[span].iter_mut().for_each(|cell| cell.age = 0);
        }
    }

    pub fn forget(&mut self, terms: &mut Terms, spot: Spot) {
        if !self.overlapping(spot).is_empty() {
            self.replace(terms, spot, None);
        }
    }

    fn replace(&mut self, terms: &mut Terms, spot: Spot, new: Option<Cell>) {
        let (span, cells) = (self.span(spot), Rc::make_mut(&mut self.0));
        let old = &mut cells[span.clone()];
        if let ([only], Some(new)) = (&mut *old, new)
            && only.spot == spot
        {
            return *only = new;
        }
        let below = old.first().filter(|cell| cell.spot.offset < spot.offset);
        let below = below.map(|cell| cell.part(terms, spot.between(cell.spot.offset, spot.offset)));
        let above = old.last().filter(|cell| cell.spot.end() > spot.end());
        let above = above.map(|cell| cell.part(terms, spot.between(spot.end(), cell.spot.end())));
        cells.splice(span, [below, new, above].into_iter().flatten());
    }

    pub fn retain(&mut self, keeps: impl Fn(&Cell) -> bool) {
        if !self.0.iter().all(&keeps) {
            *self = self.0.iter().copied().filter(keeps).collect();
        }
    }

    /// Keeps the cells that `keeps` allows and that are no older than `oldest`, and makes them older.
    pub fn age(&mut self, oldest: u16, keeps: impl Fn(&Cell) -> bool) {
        if !self.0.is_empty() {
            Rc::make_mut(&mut self.0).retain_mut(|cell| {
                cell.age += 1;
                cell.age <= oldest && keeps(cell)
            });
        }
    }
}

/// A cell for each run of bytes that lies within one cell or one gap in every row.
pub fn common_outline(rows: &[&Cells]) -> Vec<Cell> {
    let first = rows[0].all();
    let has_same_outline = |row: &&Cells| {
        row.all().iter().map(|cell| (cell.spot, cell.is_bulk)).eq(first.iter().map(|cell| (cell.spot, cell.is_bulk)))
    };
    if rows.iter().all(has_same_outline) {
        return first.to_vec();
    }
    let mut all: Vec<&Cell> = rows.iter().flat_map(|row| row.all()).collect();
    all.sort_unstable_by_key(|cell| (cell.spot, cell.is_bulk));
    all.dedup_by_key(|cell| (cell.spot, cell.is_bulk));
    let mut outline = Vec::new();
    for local in all.chunk_by(|a, b| a.spot.base == b.spot.base) {
        // A bulk cell is cut only where some scalar starts or ends, so as not to cut a scalar.
        let is_within_scalar =
            |at: i64| local.iter().any(|cell| !cell.is_bulk && cell.spot.offset < at && at < cell.spot.end());
        let bounds = local.iter().flat_map(|cell| [(cell.spot.offset, cell.is_bulk), (cell.spot.end(), cell.is_bulk)]);
        let mut bounds: Vec<i64> =
            bounds.filter(|&(at, is_bulk)| !is_bulk || !is_within_scalar(at)).map(|bound| bound.0).collect();
        bounds.sort_unstable();
        bounds.dedup();
        for spot in bounds.windows(2).map(|pair| local[0].spot.between(pair[0], pair[1])) {
            let holders = || local.iter().filter(|cell| cell.spot.overlap(spot).is_some());
            let is_bulk = holders().all(|cell| cell.is_bulk);
            outline.extend(holders().next().map(|&&cell| Cell { spot, is_bulk, ..cell }));
        }
    }
    outline
}
