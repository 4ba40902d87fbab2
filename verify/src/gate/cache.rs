//! The fingerprints of what this user's earlier runs proved.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{fs, io};

use downright_proofs::Fingerprint;
use rustc_hash::{FxHashMap, FxHashSet};

/// The oldest entries beyond this many are dropped.
const CAPACITY: usize = 100_000;
/// An interrupted run loses no more proofs than this.
const BATCH: usize = 256;

/// The file is only fingerprints, newest last, so damage can lose a proof but never make one. Failing to read or write
/// it costs only time, and is not reported.
#[derive(Default)]
pub struct Cache {
    path: Option<PathBuf>,
    known: FxHashSet<Fingerprint>,
    /// For each fingerprint settled since the last save, whether it was proved.
    unsaved: Mutex<FxHashMap<Fingerprint, bool>>,
}

impl Cache {
    /// The cache in the user's cache folder. A `fresh` one knows nothing, but still records.
    pub fn of_user(fresh: bool) -> Self {
        let mut cache =
            Self { path: dirs::cache_dir().map(|folder| folder.join("downright/proved")), ..Self::default() };
        if !fresh {
            cache.known = cache.read().into_iter().collect();
        }
        cache
    }

    fn read(&self) -> Vec<Fingerprint> {
        let bytes = self.path.as_ref().and_then(|path| fs::read(path).ok()).unwrap_or_default();
        bytes.as_chunks().0.iter().map(|&entry| Fingerprint(u128::from_le_bytes(entry))).collect()
    }

    pub(super) fn knows(&self, fingerprint: Fingerprint) -> bool {
        self.known.contains(&fingerprint)
    }

    pub(super) fn record(&self, fingerprint: Fingerprint, proved: bool) {
        let mut unsaved = self.unsaved.lock().expect("nothing panics with the lock");
        unsaved.insert(fingerprint, proved);
        if unsaved.len() >= BATCH {
            _ = self.merge(std::mem::take(&mut unsaved));
        }
    }

    pub(super) fn save(&self) {
        _ = self.merge(std::mem::take(&mut self.unsaved.lock().expect("nothing panics with the lock")));
    }

    /// Reads the file again, to keep what another run has added, and replaces it in one step.
    fn merge(&self, settled: FxHashMap<Fingerprint, bool>) -> io::Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| !settled.is_empty()) else { return Ok(()) };
        let mut entries = self.read();
        entries.retain(|entry| !settled.contains_key(entry));
        entries.extend(settled.into_iter().filter_map(|(entry, proved)| proved.then_some(entry)));
        let kept = entries[entries.len().saturating_sub(CAPACITY)..].iter().map(|entry| entry.0.to_le_bytes());

        let folder = path.parent().expect("the file lies in a folder");
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(kept.collect::<Vec<_>>().as_flattened())?;
        file.persist(path)?;
        Ok(())
    }
}
