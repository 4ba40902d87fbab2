//! What line tables need of the debug information. A malformed node gives `None`.

use super::{Metadata, MetadataId};
use crate::limits::MAX_NESTING;
use crate::read::cursor::{Cursor, as_str};

/// A place in the program that the IR was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    /// A `DIFile`.
    pub file: MetadataId,
    pub line: u32,
    pub column: u32,
}

/// A `DIFile`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub directory: Box<[u8]>,
    pub name: Box<[u8]>,
}

/// A `DISubprogram`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subprogram {
    pub name: Option<Box<[u8]>>,
    pub linkage_name: Option<Box<[u8]>>,
    /// The line where the body opens, or 0.
    pub scope_line: u32,
    /// Its `DICompileUnit`.
    pub unit: Option<MetadataId>,
}

/// A `DICompileUnit`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileUnit {
    pub id: MetadataId,
    /// A `DIFile`.
    pub file: MetadataId,
    pub producer: Box<[u8]>,
    /// As written, such as `DW_LANG_C11`.
    pub language: Box<str>,
    /// As written: `FullDebug`, `LineTablesOnly`, `DebugDirectivesOnly` or `NoDebug`.
    pub emission_kind: Box<str>,
}

/// A node of the form `!Kind(name: value, ...)`.
struct Record<'a> {
    metadata: &'a Metadata,
    kind: &'a [u8],
    fields: Cursor<'a>,
}

impl<'a> Record<'a> {
    /// The place of a field's value.
    fn field(&self, name: &str) -> Option<Cursor<'a>> {
        let mut text = self.fields;
        loop {
            let found = text.word() == name.as_bytes();
            text.expect(b':').ok()?;
            if found {
                return Some(text);
            }
            while !text.eat(b',') {
                if text.peek() == b')' {
                    return None;
                }
                text.skip_item().ok()?;
            }
        }
    }

    fn number(&self, name: &str) -> u32 {
        self.field(name).and_then(|mut value| value.number().ok()).unwrap_or(0)
    }

    fn string(&self, name: &str) -> Option<Box<[u8]>> {
        Some(self.field(name)?.string().ok()?.into())
    }

    fn keyword(&self, name: &str) -> Option<Box<str>> {
        Some(as_str(self.field(name)?.word()).into())
    }

    fn node(&self, name: &str) -> Option<MetadataId> {
        self.metadata.read_reference(&mut self.field(name)?).ok()
    }
}

impl Metadata {
    fn record(&self, id: MetadataId) -> Option<Record<'_>> {
        let mut fields = Cursor::new(self.text(id)?, 0);
        fields.eat_word("distinct");
        let kind = fields.token().ok()?;
        fields.eat(b'(').then_some(Record { metadata: self, kind, fields })
    }

    fn record_of(&self, id: MetadataId, kind: &str) -> Option<Record<'_>> {
        self.record(id).filter(|record| record.kind == kind.as_bytes())
    }

    /// The place that a `DILocation` or `DISubprogram` names. For inlined code it is the place in the callee.
    pub fn location(&self, id: MetadataId) -> Option<SourceLocation> {
        let mut scope = self.record(id)?;
        let (line, column) = (scope.number("line"), scope.number("column"));
        for _ in 0..MAX_NESTING {
            match scope.node("file") {
                Some(file) => return Some(SourceLocation { file, line, column }),
                None => scope = self.record(scope.node("scope")?)?,
            }
        }
        None
    }

    /// The `DILocation` of the call that a `DILocation` was inlined at.
    pub fn inlined_at(&self, id: MetadataId) -> Option<MetadataId> {
        self.record(id)?.node("inlinedAt")
    }

    pub fn file(&self, id: MetadataId) -> Option<SourceFile> {
        let record = self.record_of(id, "!DIFile")?;
        Some(SourceFile { directory: record.string("directory").unwrap_or_default(), name: record.string("filename")? })
    }

    pub fn subprogram(&self, id: MetadataId) -> Option<Subprogram> {
        let record = self.record_of(id, "!DISubprogram")?;
        Some(Subprogram {
            name: record.string("name"),
            linkage_name: record.string("linkageName"),
            scope_line: record.number("scopeLine"),
            unit: record.node("unit"),
        })
    }

    /// The units in `!llvm.dbg.cu`.
    pub fn compile_units(&self) -> Vec<CompileUnit> {
        let unit = |id| {
            let record = self.record_of(id, "!DICompileUnit")?;
            Some(CompileUnit {
                id,
                file: record.node("file")?,
                producer: record.string("producer").unwrap_or_default(),
                language: record
                    .keyword("language")
                    .or_else(|| record.keyword("sourceLanguageName"))
                    .unwrap_or_default(),
                emission_kind: record.keyword("emissionKind").unwrap_or_else(|| "NoDebug".into()),
            })
        };
        self.list("llvm.dbg.cu").unwrap_or_default().into_iter().filter_map(unit).collect()
    }
}
