//! Writes a file so that a failure, such as a full disk, leaves its old contents.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::{self, Path, PathBuf};

/// Where bytes go when they are written to a path.
pub enum Destination {
    /// A regular file or a free name, with every symbolic link on the way resolved.
    File(PathBuf),
    /// A device, a pipe or an open descriptor such as `/dev/stdout`, which is appended to.
    Stream(File),
}

impl Destination {
    /// Fails if the path cannot be written. It changes nothing.
    pub fn open(path: &Path) -> io::Result<Self> {
        let existing = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            // A loop of links fails here, so `follow_links` cannot loop for ever.
            found => Some(found?),
        };
        let is_special = existing.as_ref().is_some_and(|found| !found.is_file());
        let Some(file) = follow_links(path)?.filter(|_| !is_special) else {
            return File::options().append(true).open(path).map(Self::Stream);
        };
        match existing {
            Some(_) => drop(File::options().write(true).open(&file)?),
            None => File::create_new(&file).and_then(|_| fs::remove_file(&file))?,
        }
        Ok(Self::File(file))
    }

    pub fn write(self, contents: &[u8]) -> io::Result<()> {
        use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
        let path = match self {
            Self::Stream(mut stream) => return stream.write_all(contents),
            Self::File(path) => path,
        };
        replace(&path, contents).or_else(|error| match error.kind() {
            // The file is writable and its directory is not, or it is mounted into a container.
            PermissionDenied | ReadOnlyFilesystem | ResourceBusy => overwrite(&path, contents),
            _ => Err(error),
        })
    }
}

/// The name that the links end at, which need not exist. `None` if they lead to a descriptor.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path::absolute(path)?;
    loop {
        let directory = path.parent().unwrap_or(&path).canonicalize()?;
        if directory.starts_with("/proc") || directory.starts_with("/dev/fd") {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(target) => path = directory.join(target),
            Err(_) => return Ok(Some(path)),
        }
    }
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    // The umask applies, as to any new file.
    let mut new = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?;
    if let Ok(old) = fs::metadata(path) {
        // Only root may give a file away, and only a member may give it to a group.
        let _ = fchown(&new, None, Some(old.gid()));
        let _ = fchown(&new, Some(old.uid()), None);
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file_mut().write_all(contents)?;
    // Some file systems report a full disk only now.
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Writes in place. The part beyond the old length goes first, so that a full disk fails before
/// any old byte is overwritten.
fn overwrite(path: &Path, contents: &[u8]) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    let old_length = file.metadata()?.len();
    let (front, growth) = contents.split_at(contents.len().min(old_length as usize));
    if let Err(error) = file.write_all_at(growth, old_length) {
        return file.set_len(old_length).and(Err(error));
    }
    file.write_all_at(front, 0)?;
    file.set_len(contents.len() as u64)
}
